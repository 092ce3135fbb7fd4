"""Local stand-ins for what lies around the operator, each written from its service's documentation.

Port 8082 serves an OIDC issuer, git with LFS and the pull-request APIs of GitHub, GitLab and Gitea, package
registries, and the three clouds. Port 8443 serves the same with a certificate of a private CA, for
`*.corp.test`, and port 3128 is a proxy that leads only there. `GET /log` lists what they have done.
"""
