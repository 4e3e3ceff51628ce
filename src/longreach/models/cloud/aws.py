"""Signs in to AWS with botocore: by variables, a profile, single sign-on, or a role."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longreach.core.errors import InputError, require
from longreach.models.cloud.sign_in import SignIn, may_use_machine_identity
from longreach.models.http.endpoint import Endpoint, Service, locate
from longreach.models.spec import ModelSpec

SERVICE = Service(None, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ("AWS_BEARER_TOKEN_BEDROCK",), "amazonaws.com")


def bedrock_region(spec: ModelSpec) -> str:
    """Find the region in the address, in the usual variables, or in the user's AWS profile."""
    url = spec.base_url or os.environ.get(SERVICE.url_variable, "")
    found = re.search(r"bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.", url)
    region = found[1] if found else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region:
        session = require("botocore.session", "bedrock").Session()
        try:
            region = session.get_config_variable("region")
        except require("botocore.exceptions", "bedrock").BotoCoreError as error:
            raise InputError(f"Cannot read the AWS configuration: {error}.") from None
    if not re.fullmatch(r"[a-z0-9-]+", region or ""):
        raise InputError(f"{spec.model} needs a region. Set AWS_REGION, as in AWS_REGION=us-east-1.")
    return str(region)


def bedrock_endpoint(spec: ModelSpec) -> Endpoint:
    service = replace(SERVICE, url=f"https://bedrock-runtime.{bedrock_region(spec)}.amazonaws.com")
    endpoint = locate(service, spec.base_url, spec.api_key_env)
    if endpoint.key or not endpoint.trusted:
        return endpoint
    return replace(endpoint, key_advice="Check that your AWS credentials are current and may call bedrock:InvokeModel.")


class AwsSignIn(SignIn):
    cloud = "AWS"
    advice = "Run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK."

    def __init__(self, endpoint: Endpoint, region: str) -> None:
        super().__init__(endpoint)
        self._region = region
        self._credentials: Any = None
        #: The access key, secret key and session token from the latest refresh.
        self._keys: Any = None

    def refresh(self) -> Mapping[str, str]:
        if self._credentials is None:
            require("boto3", "bedrock")
            chain = require("botocore.session", "bedrock").Session().get_component("credential_provider")
            if not may_use_machine_identity():
                chain.remove("iam-role")
            self._credentials = chain.load_credentials()
        if self._credentials is None:
            raise LookupError("no credentials were found")
        self._keys = self._credentials.get_frozen_credentials()
        self.endpoint.hide(self._keys.access_key, self._keys.secret_key, self._keys.token)
        return {}

    async def headers_for(self, url: str, content: bytes | None) -> Mapping[str, str]:
        """Sign one request to Bedrock."""
        await self.authorize()
        method = "GET" if content is None else "POST"
        request = require("botocore.awsrequest", "bedrock").AWSRequest(method=method, url=url, data=content)
        require("botocore.auth", "bedrock").SigV4Auth(self._keys, "bedrock", self._region).add_auth(request)
        return dict(request.headers)
