# Five ways to set the field on one chain of spins, each with five seeds. The
# report puts them side by side: `optimal` plans for the histories that an action
# leads to, `myopic` looks one step ahead, `boltzmann` seeks the most predictable
# outcome, and `random` and `constant` do not look at all.
environment:
  kind: spin
  couplings: [0.8, 0.4]   # newest spin first
  fields: [-0.2, 0, 1.5]  # the actions
agent:
  kind: interactive
  lambda: 0.01
  mu: 0.01
  states: 4
  past_observations: 2
  past_actions: 0
  recursive: false
  temperature: 0.3        # for boltzmann
  constant_action: 0      # for constant
rounds: 4
episodes: 32
steps: 500
sweep:
  agent.policy: [optimal, myopic, boltzmann, random, constant]
  seed: [1, 2, 3, 4, 5]
