"""Signature Version 4, worked out apart from the adapter's, and the servers that hand out keys."""

import hashlib
import hmac
import re
import time
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from rig.kube_api import format_time

ROLE = "arn:aws:iam::123456789012:role/usage-adapter"


class Keys(NamedTuple):
    id: str
    secret: str
    session_token: str | None = None


def is_signed(request, keys, region, service="aps"):
    pattern = r"AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
    given = re.fullmatch(pattern, request.headers.get("Authorization", ""))
    if not given or request.headers["X-Amz-Security-Token"] != keys.session_token:
        return False
    credential, names, signature = given[1], sorted(given[2].split(";")), given[3]
    required = {"host", *(name for name in map(str.lower, request.headers) if "x-amz-" in name)}

    date = request.headers["X-Amz-Date"]
    scope = f"{date[:8]}/{region}/{service}/aws4_request"
    key = f"AWS4{keys.secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", date, scope, _hash(_canonical(request, names))])
    expected = hmac.digest(key, text.encode(), "sha256").hex()
    return required <= {*names} and (credential, signature) == (f"{keys.id}/{scope}", expected)


def _canonical(request, names):
    """Amazon sorts and escapes the query afresh, whatever the client signed."""
    path, _, query = request.path.partition("?")
    pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
    pairs = sorted([quote(unquote(part), safe="") for part in pair] for pair in pairs)
    headers = "".join(f"{name}:{' '.join(request.headers[name].split())}\n" for name in names)
    query = "&".join(map("=".join, pairs))
    parts = [request.command, quote(path), query, headers, ";".join(names), _hash(request.body)]
    return "\n".join(parts)


def _hash(text):
    return hashlib.sha256(text.encode()).hexdigest()


def sts(web_identity_token, keys):
    """A `Server`'s function that exchanges that token for the keys."""
    wanted = {
        "Action": "AssumeRoleWithWebIdentity",
        "Version": "2011-06-15",
        "RoleArn": ROLE,
        "WebIdentityToken": web_identity_token,
    }

    def respond(request):
        form = dict(parse_qsl(request.body))
        if not (wanted.items() <= form.items() and form.get("RoleSessionName")):
            request.reply(400, "<ErrorResponse><Error><Code>Invalid</Code></Error></ErrorResponse>")
            return
        reply = f"""\
<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
  <AssumeRoleWithWebIdentityResult>
    <Credentials>
      <SessionToken>{keys.session_token}</SessionToken>
      <SecretAccessKey>{keys.secret}</SecretAccessKey>
      <Expiration>{format_time(time.time() + 3600)}</Expiration>
      <AccessKeyId>{keys.id}</AccessKeyId>
    </Credentials>
  </AssumeRoleWithWebIdentityResult>
</AssumeRoleWithWebIdentityResponse>
"""
        request.reply(200, reply, {"Content-Type": "text/xml"})

    return respond


def pod_identity_agent(token, keys):
    """A `Server`'s function that gives the keys to a caller with that token."""

    def respond(request):
        if (request.path, request.headers["Authorization"]) != ("/v1/credentials", token):
            request.reply(400, "Bad token")
            return
        reply = {"AccessKeyId": keys.id, "SecretAccessKey": keys.secret}
        reply |= {"Token": keys.session_token, "Expiration": format_time(time.time() + 3600)}
        request.reply(200, reply)

    return respond
