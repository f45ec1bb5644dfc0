# The interactive learner on a device behind PyVISA.
environment:
  command: [python, instrument.py]
  config:
    settle: 0   # seconds from setting the voltage to reading the temperature
    # resource: TCPIP0::192.0.2.10::inst0::INSTR
agent:
  kind: interactive
  past_observations: 1
  past_actions: 0
rounds: 2
episodes: 2
steps: 100
