environment:
  kind: machine
  transitions:
    - from: A
      observation: "1"
      to: A
      probability: 0.5
    - from: A
      observation: "0"
      to: B
      probability: 0.5
    - from: B
      observation: "1"
      to: A
      probability: 1
agent:
  kind: interactive
  lambda: 0.01
  mu: 0.01
  states: 2
  past_observations: 1
  past_actions: 0
  future: 1
  recursive: auto
  policy: optimal
seed: 1
rounds: 1
episodes: 2
steps: 150
lanes: auto
lease: 5s
retries: 5
sweep:
  seed: [1, 2]
