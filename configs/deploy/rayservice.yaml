# Serves sightread on up to 8 GPUs under KubeRay, at sightread-serve-svc:8000:
#   kubectl create secret generic sightread --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f configs/deploy/rayservice.yaml
# The image is the project's Dockerfile.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: sightread
spec:
  serveConfigV2: |
    logging_config:
      enable_access_log: false
    applications:
      - name: sightread
        route_prefix: /
        import_path: sightread.pipelines.serve:application
        args:
          config: /home/ray/spotter
          device: cuda
          set:
            serving.queue: 256 # a full queue keeps 32 replicas busy, at four to a GPU
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: ray-head
              image: sightread:latest
              env: &token
                - name: SIGHTREAD_TOKEN
                  valueFrom:
                    secretKeyRef: {name: sightread, key: token}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: &head {cpu: "4", memory: 16Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0 # the service asks for its first GPU, and then keeps it
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: sightread:latest
                env: *token
                resources:
                  requests: &worker {cpu: "12", memory: 48Gi, nvidia.com/gpu: 1}
                  limits: *worker
