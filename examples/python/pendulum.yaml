# The interactive learner on Gymnasium's Pendulum, whose action is continuous.
environment:
  command: [python, -m, perturb.gymnasium, Pendulum-v1]
agent:
  kind: interactive
rounds: 2
episodes: 32
steps: 200
