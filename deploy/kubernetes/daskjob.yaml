# The operator starts a scheduler, the workers and one pod that runs the study. When that pod ends,
# it removes the rest. Memory takes Kubernetes' units, Gi: with GB, no worker ever appears.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: promotree
  labels:
    app.kubernetes.io/name: promotree
spec:
  job:
    spec:
      # Bad input would fail again. After any other failure, apply again: the store resumes.
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod-security
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: run
          image: promotree
          args: [promotree, run, /study/study.yaml, --out, $(RESULTS), --store, $(STORE)]
          env:
            - {name: PROMOTREE_WAIT_SECONDS, value: "900"}
          envFrom:
            - configMapRef: {name: promotree-run}
            - secretRef: {name: promotree-credentials}
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 4Gi}
            limits: {memory: 4Gi}
          securityContext: &container-security
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: study, mountPath: /study, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: study, configMap: {name: promotree-study}}
  cluster:
    spec:
      worker:
        # Keep this fixed during a run: the operator's scaling down can lose work.
        replicas: 8
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: worker
              image: promotree
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1",
                     --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              env:
                # The largest input must fit; keep it below ephemeral-storage.
                - {name: PROMOTREE_SCRATCH_GB, value: "20"}
              envFrom:
                - secretRef: {name: promotree-credentials}
              resources:
                requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 21Gi}
                limits: {memory: 4Gi}
              securityContext: *container-security
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: scratch, emptyDir: {}}
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: scheduler
              image: promotree
              args: [dask, scheduler, --host, 0.0.0.0,
                     --no-dashboard, --dashboard-address, "0.0.0.0:8787"]
              ports:
                # The operator looks for these two names.
                - {name: tcp-comm, containerPort: 8786}
                - {name: http-dashboard, containerPort: 8787}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
                periodSeconds: 2
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext: *container-security
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: scratch, emptyDir: {}}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: promotree
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
