# Health checks for all four kinds. Merge them into Argo CD's ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.uhp-operator.dev_Harness: &ready |
    local health = {status = "Progressing", message = "Waiting for the operator."}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    for _, condition in ipairs(obj.status.conditions or {}) do
      if condition.type == "Ready" then
        health.message = condition.message
        if condition.status == "True" then
          health.status = "Healthy"
        elseif condition.reason == "Suspended" then
          health.status = "Suspended"
        end
      elseif condition.type == "Stalled" then
        health.status = "Degraded"
      end
    end
    return health
  resource.customizations.health.uhp-operator.dev_HarnessTask: |
    local health = {status = "Progressing", message = "Waiting for the operator."}
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if condition.type == "Succeeded" then
        health.message = condition.message
        -- A step that nothing called for has done as it should.
        if condition.status == "True" or condition.reason == "NothingFailed" or condition.reason == "PreviousTaskSkipped" then
          health.status = "Healthy"
        elseif condition.reason == "InputRequired" or condition.reason == "Suspended" then
          health.status = "Suspended"
        elseif condition.status == "False" then
          health.status = "Degraded"
        end
      end
    end
    return health
  resource.customizations.health.uhp-operator.dev_HarnessBatch: |
    local health = {status = "Progressing", message = "Waiting for the operator."}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    local statuses = {Completed = "Healthy", Suspended = "Suspended", Failed = "Degraded", Cancelled = "Degraded"}
    health.status = statuses[obj.status.phase] or health.status
    for _, condition in ipairs(obj.status.conditions or {}) do
      health.message = condition.message
    end
    return health
  resource.customizations.health.uhp-operator.dev_HarnessTrigger: *ready
