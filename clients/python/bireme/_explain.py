"""From a call's status to an exception that names the cause and the remedy."""

import functools

from grpc import StatusCode

from ._credentials import Credentials
from ._errors import Error, Unauthenticated, Unavailable, UntrustedServer, error_for

_WRONG_NAME = ("not in peer certificate", "hostname verification")
_WRONG_CA = "certificate verify failed"


def explain(code: StatusCode, details: str, address: str, credentials: Credentials) -> Error:
    server = f"the server at {address}"
    if code == StatusCode.UNAVAILABLE:
        return _explain_connection(details, server, credentials)
    if code == StatusCode.DEADLINE_EXCEEDED:
        details = f"{server} did not answer in time; it may be overloaded"
    elif code == StatusCode.UNIMPLEMENTED:
        details = f"{server} does not offer this call; check that it is bireme"
    return error_for(code, details)


def is_untrusted(details: str) -> bool:
    """Whether the server's certificate was refused."""
    return _says(details, *_WRONG_NAME, _WRONG_CA)


def _says(details: str, *phrases: str) -> bool:
    text = details.lower().replace("_", " ")
    return any(phrase in text for phrase in phrases)


def _explain_connection(details: str, server: str, credentials: Credentials) -> Error:
    """gRPC tells the ways in which a connection fails apart only in its text."""
    says = functools.partial(_says, details)
    if says(*_WRONG_NAME):
        return UntrustedServer(
            f"the certificate of {server} is for another name ({details}); use a name that it "
            "has, in the address or as server_name"
        )
    if says(_WRONG_CA):
        roots = f"is in {credentials.ca_file}" if credentials.ca_file else "gRPC trusts by default"
        return UntrustedServer(
            f"the certificate of {server} has expired, or is from no CA that {roots} ({details})"
        )
    want = (
        f"not trust the CA of {credentials.cert_file}"
        if credentials.cert_file
        else "want a client certificate"
    )
    if says("alert certificate", "alert unknown ca", "alert bad certificate"):
        return Unauthenticated(f"{server} refused this caller ({details}); it may {want}")

    hint = ""  # It was the server that gave the status, with a reason of its own.
    if says("backend unhealthy"):
        hint = "; it is not serving; it may be stopping, and its log says why"
    elif says("wrong version number", "handshake read failed"):
        hint = "; it may not use TLS, or may have no room for another connection"
    elif says("socket closed", "reset by peer", "broken pipe", "handshake failed", "end of tcp"):
        want = want if credentials.uses_tls else "want TLS: give its CA file"
        hint = f"; unless it has just stopped, it may {want}"
    elif says("backends failing", "failed to connect"):
        hint = "; check the address, or start it with `bireme serve`"
    return Unavailable(f"{server} is unavailable ({details}){hint}")
