"""Cookies, keys made through the API, and the console's files."""

import time

import httpx

from support import eventually, unique
from support.credentials import key_of
from support.stand_ins import oidc_token
from support.uhp import Uhp, ok, refusal

CONSOLE = {"Uhpop-Console": "1"}


def sign_in(browser, credential, **headers):
    return browser.post("/v1/auth/session", headers={"Authorization": f"Bearer {credential}", **headers})


def test_a_cookie_stands_for_its_key_until_that_is_revoked(kube, api, anyone):
    made = ok(api.post("/v1/keys", json={"name": unique("key"), "role": "runner", "expires": "2999-01-01"}))
    assert made["key"] not in str(kube.get("secret", made["name"])) + api.get("/v1/keys").text
    assert ok(anyone.get("/v1/auth")) == {"methods": ["key", "oidc"], "principal": None}
    refusal(sign_in(anyone, "wrong"), 401, "invalid_credential")

    signed_in = sign_in(anyone, made["key"], Origin="http://console.example")
    assert ok(signed_in)["principal"]["role"] == "runner"
    assert "HttpOnly; SameSite=Strict" in signed_in.headers["set-cookie"]
    assert made["key"] not in signed_in.headers["set-cookie"]
    assert ok(anyone.get("/v1/auth"))["principal"]["name"] == f"key:{made['name']}"
    # As a form on another site would send it.
    assert "Uhpop-Console" in refusal(anyone.submit(), 403, "insufficient_scope")["message"]
    assert anyone.run(headers=CONSOLE)["output"]
    refusal(anyone.get("/v1/keys"), 403, "insufficient_scope")
    refusal(anyone.post("/v1/auth/session", headers={**CONSOLE, "Uhpop-Tenant": "default"}), 401, "invalid_credential")

    ok(api.delete(f"/v1/keys/{made['name']}"))
    refusal(anyone.get("/v1/sessions"), 401, "invalid_credential")
    ok(anyone.delete("/v1/auth/session"))
    refusal(anyone.get("/v1/sessions"), 401, "missing_credential")


def test_signing_out_ends_every_copy_of_the_cookie_and_no_other_sign_in(api, anyone):
    with Uhp() as elsewhere, Uhp() as thief:
        ok(sign_in(elsewhere, key_of(api)))
        ok(sign_in(anyone, key_of(api)))
        thief.cookies.update(anyone.cookies)
        # Moving the copy to a tenant makes a new cookie of it.
        ok(thief.post("/v1/auth/session", headers=CONSOLE))
        ok(anyone.delete("/v1/auth/session"))
        refusal(thief.get("/v1/sessions"), 401, "invalid_credential")
        refusal(thief.post("/v1/auth/session", headers=CONSOLE), 401, "invalid_credential")
        ok(elsewhere.get("/v1/sessions"))


def test_the_first_of_two_tabs_is_still_heard_and_a_refused_code_is_no_outage(anyone):
    first, _ = (httpx.URL(anyone.get("/v1/auth/oidc").headers["location"]) for _ in range(2))
    returned = anyone.get("/v1/auth/oidc/callback", params={"code": "wrong", "state": first.params["state"]})
    assert returned.headers["location"] == "/console/#/sign-in?error=denied"


def test_a_cookie_is_secure_over_https(kube, anyone):
    signed_in = sign_in(anyone, oidc_token(groups=[kube.namespace]), Origin="https://console.example")
    assert signed_in.headers["set-cookie"].endswith("; Secure")


def test_a_cookie_ends_with_its_token(kube, anyone):
    # The operator allows for 30 s of clock skew.
    token = oidc_token(groups=[kube.namespace], exp=int(time.time()) - 23)
    ok(sign_in(anyone, token))
    eventually(lambda: ok(anyone.get("/v1/auth"))["principal"] is None)


def test_a_return_from_the_issuer_needs_the_browser_that_left(anyone):
    assert "code_challenge_method=S256" in anyone.get("/v1/auth/oidc").headers["location"]
    forged = anyone.get("/v1/auth/oidc/callback", params={"code": "x", "state": "of another browser"})
    assert (forged.headers["location"], forged.cookies) == ("/console/#/sign-in?error=expired", {})


def test_the_api_touches_no_secret_but_the_keys_that_are_its_to_revoke(kube, api):
    other, delivered = kube.secret(unique(), use="harness", token="t"), kube.secret(unique(), use="api-key", role="x")
    kube("annotate", "secret", delivered, "meta.helm.sh/release-name=r")

    def listed():
        keys = {key["name"]: key for key in ok(api.get("/v1/keys"))["keys"]}
        assert other not in keys
        assert not keys.get(delivered, {"revocable": True})["revocable"]
        return keys[delivered]

    assert "role" in eventually(listed)["problem"]
    refusal(api.delete(f"/v1/keys/{delivered}"), 409, "uhpop_key_read_only")
    refusal(api.delete(f"/v1/keys/{other}"), 404, "uhpop_key_not_found")
    refusal(api.post("/v1/keys", json={"name": other, "role": "admin"}), 409, "uhpop_key_exists")
    for field, value in [("name", "Not a name"), ("expires", "2001-01-01"), ("expires", "")]:
        wrong = api.post("/v1/keys", json={"name": unique(), "role": "admin", field: value})
        assert refusal(wrong, 400, "invalid_input")["param"] == field
    assert kube.get("secret", other)["data"] == {"token": "dA=="}


def test_the_console_is_served_with_its_guards(anyone):
    page = anyone.get("/", follow_redirects=True)
    assert (page.url.path, page.headers["content-type"]) == ("/console/", "text/html; charset=utf-8")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert anyone.get("/console/", headers={"If-None-Match": page.headers["etag"]}).status_code == 304


def test_nothing_beside_the_console_is_served(anyone):
    refusal(anyone.get("/console/..%2fconfig.yaml"), 404, "uhpop_route_not_found")


def test_a_share_opens_in_the_console_for_a_browser(anyone):
    opened = anyone.get("/v1/shares/share_x%0d", headers={"Accept": "text/html,*/*"})
    assert opened.headers["location"] == "/console/#/shared/share_x%0D"
