# An autoscaling Ray cluster on AWS: a head that only coordinates, and CPU and GPU workers that
# come and go with the jobs. docs/cluster.md walks through it. Start it from the project's root.
cluster_name: sightread
# No more than the CPU workers' own limit, past which Ray would start GPU nodes for work on CPUs.
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  head_image: rayproject/ray:2.61.0-py311-cpu
  worker_image: rayproject/ray:2.61.0-py311-gpu
  container_name: sightread
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      # configs/deploy/aws-roles.yaml creates both profiles.
      IamInstanceProfile: {Name: sightread-head}
      # AWS's newest image with Docker and NVIDIA's driver. PyTorch's CUDA 13 needs driver 580 or
      # later, and Ray's default image has one for CUDA 11.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: m7a.4xlarge
      BlockDeviceMappings: *disk
      ImageId: *image
      IamInstanceProfile: &rights {Name: sightread-worker}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 48, GPU: 4}
    node_config:
      InstanceType: g6e.12xlarge # four L40S of 48 GB
      BlockDeviceMappings: *disk
      ImageId: *image
      IamInstanceProfile: *rights

# Made by `make wheel`.
file_mounts:
  /tmp/sightread: ./dist
cluster_synced_files: []

setup_commands:
  - pip install "$(ls /tmp/sightread/sightread-*.whl)[deepspeed]" "ray==2.61.0"

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
