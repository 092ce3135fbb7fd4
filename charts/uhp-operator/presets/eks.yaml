# Amazon EKS, with or without Auto Mode. See docs/clusters/eks.md.
networkPolicy:
  allowDns: false
ingress:
  className: alb
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/healthcheck-path: /readyz
    # The most that it takes. A blocking call is silent until its task ends.
    alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=4000
