# The interactive learner on Gymnasium's FrozenLake.
environment:
  command: [python, -m, perturb.gymnasium, FrozenLake-v1]
  config:   # the keywords of gymnasium.make
    map_name: 4x4
agent:
  kind: interactive
  past_observations: 1
  past_actions: 0
rounds: 2
episodes: 512
steps: 100
