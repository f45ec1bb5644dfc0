# orchestrator fit sweep.csv --observation obs_symbol --episode trial --episode round --episode episode --out fitted --no-report
agent:
  lambda: auto
  mu: 0.01
  states: auto
  past_observations: auto
  past_actions: auto
  future: 1
  recursive: auto
  policy: optimal
seed: 1
