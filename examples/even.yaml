# Runs of 1 have even length. There are 2 causal states, which no window of
# observations can tell apart, so the record is recursive.
environment:
  kind: machine
  transitions:
    - {from: A, observation: 0, to: A, probability: 0.5}
    - {from: A, observation: 1, to: B, probability: 0.5}
    - {from: B, observation: 1, to: A, probability: 1}
agent:
  kind: interactive
  lambda: 0
  states: 8
  past_observations: 1
  past_actions: 0
  recursive: true
  future: 2
