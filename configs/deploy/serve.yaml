# For a cluster that has sightread installed:  serve deploy configs/deploy/serve.yaml
# Beyond loopback it answers 401 until SIGHTREAD_TOKEN is in the environment of the Ray nodes.
proxy_location: EveryNode
http_options:
  host: 0.0.0.0
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: sightread
    route_prefix: /
    import_path: sightread.pipelines.serve:application
    args:
      config: default # a preset, or a trained folder that every node reaches
      device: auto
      set:
        serving.queue: 128
