# Annotates a bucket on up to 16 GPUs under KubeRay, then gives the cluster back:
#   kubectl apply -f configs/deploy/rayjob.yaml
# The image is the project's Dockerfile. The service account needs both buckets.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sightread-annotate
spec:
  entrypoint: >-
    sightread annotate s3://my-bucket/photos s3://my-bucket/results
    --config /home/ray/spotter --gpus 1:16
  backoffLimit: 5 # a job that lost its head starts again, and resumes
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: sightread
          containers:
            - name: ray-head
              image: sightread:latest
              resources:
                requests: &head {cpu: "4", memory: 16Gi, ephemeral-storage: 20Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: sightread
            # Add the nodeSelector and tolerations of your spot nodes here, and not to the head.
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: sightread:latest
                resources:
                  requests: &worker {cpu: "12", memory: 48Gi, nvidia.com/gpu: 1}
                  limits: *worker
