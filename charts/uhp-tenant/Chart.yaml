apiVersion: v2
name: uhp-tenant
description: Makes one namespace a tenant of uhp-operator. Install it in the operator's namespace.
type: application
version: 0.1.0
