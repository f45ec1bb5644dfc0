# `orchestrator run FILE` learns this world from episodes, and
# `orchestrator solve FILE` gives the exact answer.

environment:
  kind: spin                        # or machine, or instrument
  couplings: [0.7, -0.5, 0.3, 0.2]  # the pull of each earlier spin, newest first
  fields: [-0.4, 0, 0.8]            # the actions
  # For a program of your own, put these in place of the three keys above:
  # command: [python, simulator.py] # or address: HOST:PORT
  # config: {any: setting}

agent:
  kind: interactive        # or random
  lambda: 0.01             # the price of a bit of model complexity
  mu: 0.01                 # the price of a bit of policy complexity
  states: auto             # at most this many
  past_observations: auto  # how far back a history looks
  past_actions: auto
  recursive: auto          # whether the previous state is part of a history
  future: 1                # how many observations to predict
  policy: optimal          # or myopic, random, constant, boltzmann

seed: 1
rounds: 6      # of learning; one of evaluation follows
episodes: 256  # in each round
steps: 500     # in each episode, at most

# Every combination of a sweep is one trial.
# sweep:
#   agent.mu: [0.01, 0.1]
#   seed: [1, 2, 3]
