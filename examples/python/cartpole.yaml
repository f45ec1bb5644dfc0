# The interactive learner on Gymnasium's CartPole.
environment:
  command: [python, -m, perturb.gymnasium, CartPole-v1]
agent:
  kind: interactive
rounds: 2
episodes: 256
steps: 500
