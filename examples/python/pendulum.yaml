# The interactive learner on Gymnasium's Pendulum, whose action is continuous.
environment:
  command: [python, -m, perturb.gymnasium, Pendulum-v1]
agent:
  kind: interactive
  past_observations: 1
  past_actions: 0
rounds: 2
episodes: 32
steps: 200
