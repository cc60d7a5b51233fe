"""IBM's HTTP API in memory, for the real runtime client. It follows IBM's guides; nothing is sent.

Jobs are decoded from the payload that the client posts, and sampled without noise.
"""

import json
import re
import socket
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import requests
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import ParamsModel
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.accounts.account import Account
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.api.session import RetrySession
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample
from qiskit_ibm_runtime.quantum_program.converters.converters_2_0 import quantum_program_from_2_0
from tenacity import nap

SNAPSHOTS = files("qiskit_ibm_runtime.fake_provider") / "backends"


class Killed(BaseException):
    """Stands for the death of the process: nothing in the package catches it."""


class Cloud:
    """`devices` maps a device's name to the fake backend whose calibration it has.

    `jobs` holds every job that was bought. `on_request(method, path)` runs before each answer,
    and `on_job(job)` once a job is accepted. `charge(job)` gives its QPU seconds, of which the
    first `pending_reads` requests learn nothing. A job that would pass its time limit ends there.
    """

    def __init__(self, monkeypatch, devices=None, instances=("open",)):
        self.devices = devices or {"ibm_a": "manila"}
        self.queues = dict.fromkeys(self.devices, 0)
        self.jobs = []
        self.on_request = lambda method, path: None
        self.on_job = lambda job: None
        self.charge = lambda job: 3
        self.pending_reads = 0
        self.waits = []
        plans = [
            {"crn": instance_id(name), "name": name, "plan": name, "tags": []}
            | {"pricing_type": "free" if name == "open" else "paygo"}
            for name in instances
        ]

        def request(session, method, url, **details):
            return self._respond(session.auth.crn, method.upper(), url.strip("/"), details)

        def offline(*_, **__):
            raise AssertionError("A test tried to reach the network.")

        monkeypatch.setattr(socket, "getaddrinfo", offline)
        monkeypatch.setattr(socket.socket, "connect", offline)
        monkeypatch.setattr(RetrySession, "request", request)
        monkeypatch.setattr(Account, "list_instances", lambda _: plans)
        monkeypatch.setattr(nap, "time", SimpleNamespace(sleep=self.waits.append))

    def service(self, instance=None):
        where = {} if instance is None else {"instance": instance_id(instance)}
        return QiskitRuntimeService(channel="ibm_quantum_platform", token="stand-in", **where)

    @property
    def charged(self):
        return sum(job["charged"] for job in self.jobs)

    def kill_before_result(self, job_number):
        """Die once, when the result of this job is about to be fetched."""

        def die(method, path):
            if path == f"jobs/job{job_number}/results":
                self.on_request = lambda method, path: None
                raise Killed

        self.on_request = die

    def _respond(self, instance, method, path, details):
        self.on_request(method, path)
        routes = {
            "GET backends": self._list_devices,
            "GET backends/(.+)/status": lambda _: {"state": True, "status": "active"},
            "GET backends/(.+)/(conf|prop).+": self._describe_device,
            r"\w+ (?:instances|sessions).*": lambda: {"id": "session"},
            "POST jobs": lambda: self._accept(instance, json.loads(details["data"])),
            "GET jobs": lambda: self._search(instance, details["params"].get("tags", ())),
            "GET jobs/(.+)/metrics": lambda name: self._metrics(self._job(instance, name)),
            "GET jobs/(.+)/results": lambda name: self.result(self._job(instance, name)),
            "GET jobs/([^/]+)": lambda name: summary(self._job(instance, name)),
        }
        for pattern, answer in routes.items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                body = answer(*match.groups())
                response = requests.Response()
                response.status_code, response.encoding = 200 if body else 204, "utf-8"
                response._content = json.dumps(body).encode() if body else b""
                return response
        raise AssertionError(f"The stand-in has no answer to {method} {path}.")

    def _list_devices(self):
        online = {"status": {"name": "online"}, "qubits": 5}
        return {
            "devices": [{"name": n, "queue_length": q} | online for n, q in self.queues.items()]
        }

    def _describe_device(self, name, part):
        folder = SNAPSHOTS / self.devices[name]
        (snapshot,) = (file for file in folder.iterdir() if file.name.startswith(part))
        return json.loads(snapshot.read_bytes()) | {"backend_name": name}

    def _accept(self, instance, job):
        job |= {"id": f"job{len(self.jobs)}", "instance": instance, "status": "Completed"}
        job["charged"] = self.charge(job)
        if job["charged"] > job.get("cost", 10800):
            job |= {"charged": job["cost"], "status": "Cancelled"}
            job["why"] = {"reason": "Ran too long", "reason_code": 1305}
        self.jobs.append(job)
        self.on_job(job)
        return {"id": job["id"], "backend": job["backend"]}

    def _metrics(self, job):
        job["reads"] = job.get("reads", 0) + 1
        if job["reads"] <= self.pending_reads:
            return {"usage": {"status": "pending", "qpu_charge_time_seconds": 0}}
        return {"usage": {"status": "complete", "qpu_charge_time_seconds": job.get("charged", 3)}}

    def _search(self, instance, tags):
        found = [
            summary(job)
            for job in self.jobs
            if job["instance"] == instance and set(tags) <= set(job.get("tags", ()))
        ]
        return {"jobs": found, "count": len(found)}

    def _job(self, instance, name):
        for job in self.jobs:
            if (job["instance"], job["id"]) == (instance, name):
                return job
        raise RequestsApiError("not found", 404)

    def result(self, job):
        if job["status"] == "Completed" and "result" not in job:
            job["result"] = execute(job, seed=self.jobs.index(job))
        return job.get("result")


def instance_id(name):
    return f"crn:v1:bluemix:public:quantum-computing:us-east:a/0:{name}::"


def summary(job):
    shown = {key: job.get(key) for key in ("id", "backend", "tags", "session_id")}
    state = {"status": job["status"], **job.get("why", {})}
    return shown | {"state": state, "program": {"id": job["program_id"]}}


def decode(job):
    """The QuantumProgram that the client posted."""
    return quantum_program_from_2_0(ParamsModel.model_validate_json(json.dumps(job["params"])))[0]


def execute(job, seed):
    program, rng, items = decode(job), np.random.default_rng(seed), []
    for item in program.items:
        item.samplex.finalize()
        outputs = broadcast_sample(item.samplex, item.samplex_arguments, item.shape, rng)
        angles = outputs.pop("parameter_values").reshape(item.size(), -1)
        bits = sample(item.circuit, angles, program.shots, int(rng.integers(2**31)))
        outputs["_meas"] = bits.reshape(*item.shape, program.shots, -1)
        packed = {name: CompressedTensorModel.from_numpy(array) for name, array in outputs.items()}
        results = {name: tensor.model_dump(mode="json") for name, tensor in packed.items()}
        items.append({"results": results, "metadata": {}})
    sent = job["params"]["quantum_program"]
    return {
        "schema_version": "v2.0",
        "data": items,
        "metadata": {"chunk_timing": []},
        "passthrough_data": sent["passthrough_data"],
        "semantic_role": sent["semantic_role"],
    }


def sample(circuit, angles, shots, seed):
    """Bits (rows · shots, clbits). The client measures every qubit, so wide devices need MPS."""
    method = "statevector" if circuit.num_qubits <= 12 else "matrix_product_state"
    binds = [dict(zip(circuit.parameters, angles.T.tolist(), strict=True))]
    simulator = AerSimulator(method=method, max_parallel_threads=1, seed_simulator=seed)
    result = simulator.run(circuit, parameter_binds=binds, shots=shots, memory=True).result()
    words = [int(word, 16) for run in result.results for word in run.data.memory]
    return np.array(
        [[word >> bit & 1 for bit in range(circuit.num_clbits)] for word in words], bool
    )
