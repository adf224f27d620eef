//! The inputs of a TLS configuration.

use serde::Deserialize;

use crate::error::Error;
use crate::transport::message::PeerKind;

/// The validated `ssl` option. Certificates, keys and revocation lists are PEM.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "TlsSettings"))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TlsOptions {
    pub(super) ca: Option<Vec<String>>,
    pub(super) crl: Vec<String>,
    pub(super) cert: Option<String>,
    pub(super) key: Option<String>,
    /// Base64.
    pub(super) pfx: Option<String>,
    pub(super) passphrase: Option<String>,
    pub(super) servername: Option<String>,
    pub(super) accept_unauthorized: bool,
    pub(super) partial_chain: bool,
    pub(super) without_tls12: bool,
    pub(super) without_tls13: bool,
    pub(super) ciphers: Option<String>,
    pub(super) curves: Option<String>,
    /// Identifies the user's `checkServerIdentity`, so that clients with different functions share no connections.
    pub(super) identity_check_id: Option<String>,
}

/// The server that a configuration is for.
pub struct TlsPeer {
    /// The host name in request URLs.
    pub name: String,
    /// Whether the peer has the origin that the client was configured with.
    pub is_configured_origin: bool,
    pub peer_kind: PeerKind,
}

impl TlsOptions {
    pub fn get_sni_name(&self) -> Option<String> {
        self.servername.clone().filter(|name| !name.is_empty() && name.parse::<std::net::IpAddr>().is_err())
    }
}

impl TlsPeer {
    /// Returns true for a coordinator, and for storage at the configured origin.
    pub fn is_cluster_endpoint(&self) -> bool {
        self.is_configured_origin || self.peer_kind != PeerKind::Storage
    }

    pub fn should_send_certificate(&self) -> bool {
        self.is_cluster_endpoint() && self.peer_kind != PeerKind::CoordinatorWithoutCertificate
    }
}

pub fn create_option_error(option: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid_option(format!("ssl.{option} cannot be used: {cause}")).with_option(&format!("ssl.{option}"))
}
