//! Sealed, expiring cookies. The server stores nothing for them, so any replica can read them.

use axum::http::{HeaderMap, HeaderName, header};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::Keyring;

/// The most that a cookie's value may have. Browsers drop a longer one without a word.
const MAX_BYTES: usize = 4000;
/// The scope that cookies are sealed in. No tenant has this name, so a harness's sealed credential is never taken for a
/// cookie.
const SCOPE: &str = "cookie/v1";

pub type SetCookie = (HeaderName, String);

pub struct Cookie<'a> {
    pub name: &'a str,
    pub path: &'static str,
    pub same_site: &'static str,
}

impl Cookie<'_> {
    /// The header that sets the cookie, or `None` if `content` is too long. `until` is in Unix seconds.
    pub fn set(&self, keyring: &Keyring, content: &impl Serialize, until: i64, is_secure: bool) -> Option<SetCookie> {
        let sealed = keyring.seal(SCOPE, self.name, &serde_json::to_string(&(until, content)).ok()?);
        (sealed.len() <= MAX_BYTES).then(|| self.header(&sealed, until - Timestamp::now().as_second(), is_secure))
    }

    pub fn clear(&self) -> SetCookie {
        self.header("", 0, false)
    }

    /// The cookie's content, and when it expires.
    pub fn read<T: DeserializeOwned>(&self, keyring: &Keyring, headers: &HeaderMap) -> Option<(T, i64)> {
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let open = |pair: &str| {
            let sealed = pair.trim().strip_prefix(self.name)?.strip_prefix('=')?;
            let (until, content) = serde_json::from_str(&keyring.unseal(SCOPE, self.name, sealed)?).ok()?;
            (until > Timestamp::now().as_second()).then_some((content, until))
        };
        lines.into_iter().find_map(|line| line.split(';').find_map(open))
    }

    fn header(&self, value: &str, seconds: i64, is_secure: bool) -> SetCookie {
        let Self { name, path, same_site } = self;
        let secure = if is_secure { "; Secure" } else { "" };
        (
            header::SET_COOKIE,
            format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite={same_site}{secure}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_opens_under_its_own_name_and_key_until_it_expires() {
        let [one, other] = ["one", "other"].map(|name| Cookie { name, path: "/", same_site: "Strict" });
        let keyring = Keyring::from_seed(&[1; 32]);
        let now = Timestamp::now().as_second();
        let sent = |until, name| {
            let (_, line) = one.set(&keyring, &"secret", until, true).unwrap();
            assert!(!line.contains("secret") && line.ends_with("HttpOnly; SameSite=Strict; Secure"));
            let pair = line.split(';').next().unwrap().replacen("one", name, 1);
            let cookies = axum::http::HeaderValue::from_bytes(format!("é=1; one=junk; {pair}").as_bytes()).unwrap();
            HeaderMap::from_iter([(header::COOKIE, cookies)])
        };
        assert_eq!(one.read(&keyring, &sent(now + 60, "one")), Some(("secret".to_owned(), now + 60)));
        assert_eq!(one.read::<String>(&keyring, &sent(now, "one")), None);
        assert_eq!(other.read::<String>(&keyring, &sent(now + 60, "other")), None);
        assert_eq!(one.read::<String>(&Keyring::from_seed(&[2; 32]), &sent(now + 60, "one")), None);
        assert_eq!(one.set(&keyring, &"x".repeat(MAX_BYTES), now + 60, true), None);
    }
}
