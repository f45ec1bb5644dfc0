# The interactive learner on Gymnasium's CartPole.
environment:
  command: [python, -m, perturb.gymnasium, CartPole-v1]
agent:
  kind: interactive
  past_observations: 1
  past_actions: 0
rounds: 2
episodes: 256
steps: 500
