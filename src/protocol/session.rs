//! Client-side session state, which is sent with each statement and updated by response headers.

use indexmap::IndexMap;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};

use super::headers::{
    PRESTO_PREFIX, ProtocolHeaders, TRINO_PREFIX, decode_form_value, decode_header_value, encode_form_value,
};
use crate::error::Result;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SessionState"))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Session {
    catalog: Option<String>,
    schema: Option<String>,
    path: Option<String>,
    timezone: Option<String>,
    properties: IndexMap<String, String>,
    roles: IndexMap<String, String>,
    prepared: IndexMap<String, String>,
    functions: IndexMap<String, String>,
    /// The id of the open transaction.
    transaction: Option<String>,
    /// Whether the client tracks a transaction that the statement starts.
    supports_transactions: bool,
    authorization_user: Option<String>,
    original_roles: Option<String>,
}

/// A change that a response makes to a session. A null `value` removes the setting or entry.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "change", rename_all = "camelCase")]
pub enum SessionChange {
    Setting { name: SessionSetting, value: Option<String> },
    Entry { map: SessionMap, key: String, value: Option<String> },
    Clear { map: SessionMap },
}

/// The scalar fields of `Session` that a server can change.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum SessionSetting {
    Catalog,
    Schema,
    Path,
    Transaction,
    AuthorizationUser,
    OriginalRoles,
}

/// The map fields of `Session`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum SessionMap {
    Properties,
    Roles,
    Prepared,
    Functions,
}

impl Session {
    pub fn is_in_transaction(&self) -> bool {
        self.transaction.is_some()
    }

    pub fn timezone(&self) -> Option<&str> {
        self.timezone.as_deref()
    }

    /// Returns a session with only the fields that affect value formatting or the server's defaults.
    pub fn copy_settings(&self) -> Self {
        let Self { catalog, schema, timezone, properties, .. } = self.clone();
        Self { catalog, schema, timezone, properties, ..Self::default() }
    }

    pub fn is_impersonating(&self) -> bool {
        self.authorization_user.is_some()
    }

    pub fn add_headers(&self, user: Option<&String>, headers: &mut ProtocolHeaders) -> Result<()> {
        fn encode_keys(map: &IndexMap<String, String>) -> impl Iterator<Item = (String, &String)> {
            map.iter().map(|(key, value)| (encode_form_value(key), value))
        }
        headers.add_optional("catalog", self.catalog.as_ref())?;
        headers.add_optional("schema", self.schema.as_ref())?;
        headers.add_optional("path", self.path.as_ref())?;
        headers.add_optional("time-zone", self.timezone.as_ref())?;
        if self.supports_transactions {
            headers.add("transaction-id", self.transaction.as_deref().unwrap_or("NONE"))?;
        }
        headers.add_pairs("session", &self.properties)?;
        headers.add_pairs("role", &self.roles)?;
        headers.add_pairs("prepared-statement", encode_keys(&self.prepared))?;
        headers.add_pairs("session-function", encode_keys(&self.functions))?;
        if let Some(authorization_user) = &self.authorization_user {
            headers.add("user", authorization_user)?;
            headers.add_optional("original-user", user)?;
            headers.add_optional("original-roles", self.original_roles.as_ref())?;
        }
        Ok(())
    }
}

/// Returns the session changes in the response `headers`, in either dialect.
pub fn parse_changes(headers: &HeaderMap) -> Vec<SessionChange> {
    let mut changes = Vec::new();
    for header in headers.keys() {
        let Some(name) = [TRINO_PREFIX, PRESTO_PREFIX].iter().find_map(|prefix| header.as_str().strip_prefix(prefix))
        else {
            continue;
        };
        let mut values: Vec<String> = headers.get_all(header).iter().map(decode_header_value).collect();
        // Trino sends one header for each role, and accepts them back as one list.
        if name == "set-original-roles" {
            values = vec![values.join(",")];
        }
        changes.extend(values.iter().flat_map(|value| parse_header_changes(name, value)));
    }
    changes
}

fn parse_header_changes(header: &str, value: &str) -> Vec<SessionChange> {
    let set_value = |name| SessionChange::Setting { name, value: Some(value.to_owned()) };
    let clear_value = |name| SessionChange::Setting { name, value: None };
    // A gateway may fold repeated headers into one.
    let items = value.split(',').map(str::trim);
    let decode_key = |map, key: &str| match map {
        SessionMap::Properties | SessionMap::Roles => key.to_owned(),
        SessionMap::Prepared | SessionMap::Functions => decode_form_value(key),
    };
    let add_entries = |map| {
        let pairs = items.clone().filter_map(|item| item.split_once('='));
        pairs
            .map(|(key, value)| SessionChange::Entry {
                map,
                key: decode_key(map, key),
                value: Some(decode_form_value(value)),
            })
            .collect()
    };
    let remove_entries =
        |map| items.clone().map(|key| SessionChange::Entry { map, key: decode_key(map, key), value: None }).collect();
    // The roles were granted to the previous user.
    let clear_roles = SessionChange::Clear { map: SessionMap::Roles };
    match header {
        "set-catalog" => vec![set_value(SessionSetting::Catalog)],
        "set-schema" => vec![set_value(SessionSetting::Schema)],
        "set-path" => vec![set_value(SessionSetting::Path)],
        "set-session" => add_entries(SessionMap::Properties),
        "clear-session" => remove_entries(SessionMap::Properties),
        "set-role" => add_entries(SessionMap::Roles),
        "added-prepare" => add_entries(SessionMap::Prepared),
        "deallocated-prepare" => remove_entries(SessionMap::Prepared),
        "added-session-functions" => add_entries(SessionMap::Functions),
        "removed-session-function" => remove_entries(SessionMap::Functions),
        "started-transaction-id" => vec![set_value(SessionSetting::Transaction)],
        "clear-transaction-id" => vec![clear_value(SessionSetting::Transaction)],
        "set-original-roles" => vec![set_value(SessionSetting::OriginalRoles)],
        "set-authorization-user" => vec![set_value(SessionSetting::AuthorizationUser), clear_roles],
        "reset-authorization-user" => vec![clear_value(SessionSetting::AuthorizationUser), clear_roles],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use reqwest::header::HeaderName;

    use super::*;
    use crate::protocol::headers::Dialect;

    fn parse_single_header(name: &'static str, value: &str) -> Vec<SessionChange> {
        parse_changes(&HeaderMap::from_iter([(HeaderName::from_static(name), value.parse().unwrap())]))
    }

    fn create_entry(map: SessionMap, key: &str, value: Option<&str>) -> SessionChange {
        SessionChange::Entry { map, key: key.into(), value: value.map(Into::into) }
    }

    #[test]
    fn splits_and_decodes_folded_headers_in_both_dialects() {
        let properties = [
            create_entry(SessionMap::Properties, "a", Some("1,2 +")),
            create_entry(SessionMap::Properties, "c.b", Some("")),
        ];
        assert_eq!(parse_single_header("x-trino-set-session", "a=1%2C2+%2B, c.b="), properties);
        assert_eq!(
            parse_single_header("x-presto-deallocated-prepare", "my%2C+query"),
            [create_entry(SessionMap::Prepared, "my, query", None)]
        );
        assert_eq!(parse_single_header("set-catalog", "other"), []);
    }

    #[test]
    fn clears_roles_when_user_changes() {
        let reset = SessionChange::Setting { name: SessionSetting::AuthorizationUser, value: None };
        assert_eq!(
            parse_single_header("x-trino-reset-authorization-user", "true"),
            [reset, SessionChange::Clear { map: SessionMap::Roles }]
        );
    }

    #[test]
    fn sends_transaction_header_only_if_transactions_are_supported() {
        let get_transaction_header = |session: Session| {
            let mut protocol_headers = ProtocolHeaders::default();
            let mut headers = HeaderMap::new();
            session.add_headers(None, &mut protocol_headers).unwrap();
            protocol_headers.merge_into(Dialect::Trino, &mut headers);
            headers.get("x-trino-transaction-id").map(decode_header_value)
        };
        let create_session = |transaction| Session { transaction, supports_transactions: true, ..Session::default() };
        assert_eq!(get_transaction_header(Session::default()), None);
        assert_eq!(get_transaction_header(create_session(None)).unwrap(), "NONE");
        assert_eq!(get_transaction_header(create_session(Some("T1".into()))).unwrap(), "T1");
    }
}
