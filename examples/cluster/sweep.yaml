# How much does a simpler policy cost? Five prices and twenty seeds: 100 trials.
environment:
  kind: spin
  couplings: [0.7, -0.5, 0.3, 0.2]
  fields: [-0.4, 0, 0.8]
agent:
  kind: interactive
  lambda: 0.01
  states: 8
  past_observations: 4
  past_actions: 0
sweep:
  agent.mu: [0.003, 0.01, 0.03, 0.1, 0.3]
  seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
