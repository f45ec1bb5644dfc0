# A chain of spins, each pulled by the four before it and by the field that the
# agent sets. The agent is told how far back to look, and nothing else.
environment:
  kind: spin
  couplings: [0.7, -0.5, 0.3, 0.2]  # newest spin first
  fields: [-0.4, 0, 0.8]            # the actions
agent:
  kind: interactive
  lambda: 0.01
  mu: 0.01
  states: 8
  past_observations: 4
  past_actions: 0
  future: 1
  recursive: false
  policy: optimal
seed: 1
rounds: 6
episodes: 256
steps: 500
