# Where a DaskJob names ConfigMaps and Secrets, so that kustomize can add its suffixes there.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: DaskJob, path: spec/job/spec/containers/envFrom/configMapRef/name}
      - {kind: DaskJob, path: spec/job/spec/volumes/configMap/name}
  - kind: Secret
    fieldSpecs:
      - {kind: DaskJob, path: spec/job/spec/containers/envFrom/secretRef/name}
      - {kind: DaskJob, path: spec/cluster/spec/worker/spec/containers/envFrom/secretRef/name}
