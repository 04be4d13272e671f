"""What can be checked of the files that describe clusters, without starting any."""

import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

import typer
import yaml
from ray.autoscaler._private.util import validate_config
from ray.serve.schema import ServeDeploySchema

from sightread.cli.main import app
from sightread.config.loading import PRESETS, load_config
from sightread.pipelines.capacity import Cluster
from sightread.pipelines.deployments import plan_deployments

ROOT = Path(__file__).parents[2]


def parsed(command):
    _, name, *arguments = shlex.split(command)
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params


def bundle_in_the_image():
    return parsed(re.search(r"sightread bundle[^&]*", (ROOT / "Dockerfile").read_text())[0])["out"]


def test_the_cluster_file_is_valid_and_its_head_takes_no_work():
    described = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    validate_config(described)
    assert described["available_node_types"][described["head_node_type"]]["resources"] == {"CPU": 0}


def test_work_on_cpus_cannot_spill_onto_new_gpu_nodes():
    described = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    assert described["available_node_types"]["cpu"]["max_workers"] >= described["max_workers"]


def test_every_node_names_its_image_and_the_head_may_give_workers_their_role():
    node_types = yaml.safe_load((ROOT / "cluster.yaml").read_text())["available_node_types"]
    made = yaml.safe_load((PRESETS / "deploy/aws-roles.yaml").read_text())["Resources"]
    roles = {
        profile["InstanceProfileName"]: profile["Roles"][0]["Ref"]
        for profile in (each["Properties"] for each in made.values())
        if "InstanceProfileName" in profile
    }
    head, *workers = (node_type["node_config"] for node_type in node_types.values())
    (policy,) = made[roles[head["IamInstanceProfile"]["Name"]]]["Properties"]["Policies"]
    allowed = {each["Action"]: each["Resource"] for each in policy["PolicyDocument"]["Statement"]}
    for worker in workers:
        role = roles[worker["IamInstanceProfile"]["Name"]]
        assert allowed["iam:PassRole"] == {"Fn::GetAtt": [role, "Arn"]}
        parameter = worker["ImageId"].replace("resolve:ssm:", "arn:aws:ssm:us-west-2::parameter")
        assert fnmatch(parameter, allowed["ssm:GetParameters"])
        assert worker["ImageId"] == head["ImageId"]


def test_the_ray_job_runs_a_real_command_that_its_cluster_can_hold():
    job = yaml.safe_load((PRESETS / "deploy/rayjob.yaml").read_text())["spec"]
    options, (workers,) = parsed(job["entrypoint"]), job["rayClusterSpec"]["workerGroupSpecs"]
    assert options["config"] == bundle_in_the_image()
    assert options["gpus"] == f"1:{workers['maxReplicas']}"


def test_the_ray_service_holds_a_valid_serve_config_that_can_grow_to_all_its_gpus():
    service = yaml.safe_load((PRESETS / "deploy/rayservice.yaml").read_text())["spec"]
    (served,) = ServeDeploySchema(**yaml.safe_load(service["serveConfigV2"])).applications
    plain = yaml.safe_load((PRESETS / "deploy/serve.yaml").read_text())["applications"][0]
    assert served.import_path == plain["import_path"]
    assert served.args["config"] == bundle_in_the_image()

    first_node = Cluster([{}, {"CPU": 12, "GPU": 1}], grows=True).on(served.args["device"])
    detector, _ = plan_deployments(load_config("default", served.args["set"]), first_node)
    (workers,) = service["rayClusterConfig"]["workerGroupSpecs"]
    assert detector.most * detector.pool.gpus == workers["maxReplicas"]
