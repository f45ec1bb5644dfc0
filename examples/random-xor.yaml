# Two fair bits and then their XOR, over and over. It has 5 causal states.
environment:
  kind: machine
  transitions:
    - {from: start, observation: 0, to: saw0, probability: 0.5}
    - {from: start, observation: 1, to: saw1, probability: 0.5}
    - {from: saw0, observation: 0, to: same, probability: 0.5}
    - {from: saw0, observation: 1, to: differ, probability: 0.5}
    - {from: saw1, observation: 0, to: differ, probability: 0.5}
    - {from: saw1, observation: 1, to: same, probability: 0.5}
    - {from: same, observation: 0, to: start, probability: 1}
    - {from: differ, observation: 1, to: start, probability: 1}
agent:
  kind: interactive
  lambda: 0
  states: 8
  past_observations: 1
  past_actions: 0
  recursive: true
  future: 2
