# The simulated heater in this directory. Start it first, in another terminal:
#
#   go run ./examples/instrument
environment:
  kind: instrument
  connect: {tcp: "127.0.0.1:5025", timeout: 2s}
  identify: {query: "*IDN?", expect: Simulated heater}
  error_query: "SYST:ERR?"
  period: 40ms
  actions:
    power:
      write: "SOUR:POW {value}"
      readback: "SOUR:POW?"
      decimals: 2
      levels: [0, 5, 10]
      limits: [0, 12]
      safe: 0
      max_rate: 1000      # watts per second
      ramp_interval: 5ms
      unit: W
  observations:
    temperature:
      query: "MEAS:TEMP?"
      abort_outside: [10, 50]
      unit: C
  on_start: ["OUTP ON"]
  on_stop: ["OUTP OFF"]
agent:
  kind: interactive
  mu: 0.2                 # keeps the policy varied, so that it cannot settle at one power
rounds: 2
episodes: 1
steps: 200
