# Small logs, checked often, so that tests meet log rotation.
containerLogMaxSize: 2Mi
containerLogMonitorInterval: 3s
