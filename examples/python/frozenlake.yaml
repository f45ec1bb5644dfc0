# The interactive learner on Gymnasium's FrozenLake.
environment:
  command: [python, -m, perturb.gymnasium, FrozenLake-v1]
  config:   # the keywords of gymnasium.make
    map_name: 4x4
agent:
  kind: interactive
rounds: 2
episodes: 512
steps: 100
