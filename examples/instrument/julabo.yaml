# A Julabo bath, as the simulator lewis plays it at 200 times real speed:
#
#   pip install lewis
#   python -m lewis julabo -e 200 -c 0.002 -p "julabo-version-1: {bind_address: 127.0.0.1, port: 19999}"
#
# A real bath wants a period of about 40s, and a max_rate that suits it.
environment:
  kind: instrument
  connect: {tcp: "127.0.0.1:19999", write_end: "\r", read_end: "\r\n", timeout: 2s}
  identify: {query: VERSION, expect: JULABO}
  period: 200ms
  actions:
    setpoint:
      write: "OUT_SP_00 {value}"
      reply: ""           # each write is answered by an empty line
      readback: IN_SP_00
      decimals: 1
      levels: [22, 26, 30]
      limits: [20, 35]
      safe: 24
      max_rate: 200       # degrees per second
      ramp_interval: 20ms
      unit: C
  observations:
    temperature:
      query: IN_PV_00
      abort_outside: [15, 40]
      unit: C
  on_start: ["OUT_MODE_05 1"]
  on_stop: ["OUT_MODE_05 0"]
agent:
  kind: interactive
rounds: 2
episodes: 1
steps: 100
