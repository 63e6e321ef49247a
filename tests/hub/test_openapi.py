"""The OpenAPI document is valid and whole, and no request made from it finds a bug."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from agora.hub.openapi import document
from agora.square.call import marked
from agora.square.operations import operations

from support.hubs import Hub

EXAMPLES = 3  # an operation and a mode
ENDS_THE_KEY = ("rotate_key", "revoke_key", "rotate_admin_key")


@pytest.mark.slow
def test_the_document_is_valid_and_has_every_operation():
    schemathesis.openapi.from_dict(document()).validate()

    for name in operations():
        assert document()["paths"][f"/v1/{name}"]["post"]["summary"]


@pytest.mark.slow
@pytest.mark.usefixtures("unlimited")
def test_generated_requests_find_no_bug_and_answers_fit_their_schemas(machine):
    hub = Hub(machine)
    kim = hub.register("kim")
    schema = schemathesis.openapi.from_dict(hub.request("GET", "/openapi.json").json)
    statuses = set()

    def try_out(route, mode):
        operation = operations().get(name := route.path.removeprefix("/v1/"))
        admin = name == "/agents" or (operation and marked(operation, "for_admin"))
        headers = {
            "Authorization": f"Bearer {hub.admin_key if admin else kim}",
            "Agora-Place": json.dumps({"repo": "shop"}),
        }

        @given(route.as_strategy(mode))
        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        def send(case):
            response = case.call(base_url=hub.url, headers=headers)
            case.validate_response(response, [not_a_server_error, response_schema_conformance])
            statuses.add(response.status_code)

        send()
        hub.call("resume", hub.admin_key)

    for route in (found.ok() for found in schema.get_all_operations()):
        if not route.path.endswith(ENDS_THE_KEY):
            try_out(route, GenerationMode.POSITIVE)
            if route.method == "post":
                try_out(route, GenerationMode.NEGATIVE)

    assert {200, 400, 404} <= statuses
    assert hub.call("whoami", kim).status == 200
