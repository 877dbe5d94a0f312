# Saved from a real Son of Grid Engine 8.1.9 at 2026-12-26T10:52:07Z. Three made-up users have equal
# shares, the half-life is one hour, and the weights are cpu=1,mem=1,io=0. global_conf.txt is from
# another such cell, with the same settings.
sources:
  - name: grid
    type: gridengine
    directory: dumps
    accounting: [accounting]
    maxAge: 3650d # No cron renews these dumps. Leave it out for a live cell.
