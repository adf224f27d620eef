//! Node-compatible TLS. rustls, which reqwest requires, runs the handshake. OpenSSL, which Node also uses, provides the
//! cryptography, parses the keys and verifies the certificates.

mod client_certificate;
mod options;
mod suites;
mod verifier;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};

use self::options::create_option_error;
pub use self::options::{TlsOptions, TlsPeer};
use self::verifier::CertificateRejection;
pub use self::verifier::CertificateVerifier;
use super::callbacks::{CallbackRequest, Callbacks, fetch_callback_value};
use crate::error::{Code, Error, Result, Retryable};
use crate::work::offload_job;

pub async fn create_config(
    callbacks: &dyn Callbacks,
    options: &TlsOptions,
    peer: TlsPeer,
) -> Result<(ClientConfig, Arc<CertificateVerifier>)> {
    let mut roots = options.ca.clone().unwrap_or_default();
    if !options.accept_unauthorized && (options.ca.is_none() || !peer.is_cluster_endpoint()) {
        roots.extend(fetch_callback_value::<Vec<String>>(callbacks, CallbackRequest::RootCertificates).await?);
    }
    let options = options.clone();
    offload_job(usize::MAX, move || build_config(&options, &roots, &peer)).await?
}

fn build_config(
    options: &TlsOptions,
    roots: &[String],
    peer: &TlsPeer,
) -> Result<(ClientConfig, Arc<CertificateVerifier>)> {
    let provider = Arc::new(suites::create_provider(options)?);
    let certificate = client_certificate::load_client_certificate(options, &provider)?;
    let authorities = certificate.as_ref().map(|certificate| certificate.authorities.as_slice()).unwrap_or_default();
    let verifier = Arc::new(CertificateVerifier::new(options, roots, authorities, peer, &provider)?);
    let candidates =
        [(&rustls::version::TLS13, options.without_tls13), (&rustls::version::TLS12, options.without_tls12)];
    let versions: Vec<&SupportedProtocolVersion> =
        candidates.into_iter().filter(|(_, is_excluded)| !is_excluded).map(|(version, _)| version).collect();
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)
        .map_err(|_| {
            create_option_error("ciphers", "no supported cipher suite is enabled")
                .with_hint("enable ECDHE with AES-GCM or ChaCha20")
        })?
        .dangerous()
        .with_custom_certificate_verifier(verifier.clone());
    let mut config = match certificate {
        Some(certificate) if peer.should_send_certificate() => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certificate.key)))
        }
        _ => builder.with_no_client_auth(),
    };
    config.enable_sni = !(peer.is_configured_origin && options.servername.as_deref() == Some(""));
    Ok((config, verifier))
}

/// reqwest requires a TLS configuration even for plain HTTP. This one has no roots and does not initialize OpenSSL.
pub fn create_placeholder_config() -> Result<ClientConfig> {
    let provider = CryptoProvider {
        cipher_suites: rustls_openssl::ALL_CIPHER_SUITES.to_vec(),
        kx_groups: vec![rustls_openssl::kx_group::X25519],
        signature_verification_algorithms: rustls_openssl::SUPPORTED_SIG_ALGS,
        secure_random: &rustls_openssl::SecureRandom,
        key_provider: &rustls_openssl::KeyProvider,
    };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    Ok(builder.map_err(Error::internal)?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

fn get_rejection(error: &rustls::Error) -> Option<&CertificateRejection> {
    match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

/// Returns the certificate if the handshake was aborted only so that `checkServerIdentity` can be called with it.
pub fn get_unapproved_certificate(error: &rustls::Error) -> Option<&[u8]> {
    match get_rejection(error)? {
        CertificateRejection::Unapproved(certificate) => Some(certificate),
        CertificateRejection::Invalid { .. } => None,
    }
}

pub fn convert_tls_error(error: &rustls::Error, origin: &str, was_connected: bool) -> Error {
    // In TLS 1.3, the alert that rejects a client certificate arrives after the connection is established.
    if *error == rustls::Error::DecryptError || was_connected && !matches!(error, rustls::Error::AlertReceived(_)) {
        return Error::new(Code::ConnectionReset, format!("data from {origin} was corrupted in transit"))
            .with_retryable(Retryable::Transient(None));
    }
    match (get_rejection(error), error) {
        (Some(CertificateRejection::Invalid { code, reason, hint }), _) => {
            let error =
                Error::new(Code::Certificate(code), format!("the certificate of {origin} was rejected: {reason}"));
            match hint {
                Some(hint) => error.with_option(hint.option).with_hint(hint.text),
                None => error,
            }
        }
        (_, rustls::Error::InvalidMessage(_)) => {
            Error::new(Code::HandshakeFailed, format!("{origin} did not respond with TLS"))
                .with_option("ssl")
                .with_hint("if it uses plain HTTP, set ssl: false")
        }
        _ => Error::new(Code::HandshakeFailed, format!("the TLS handshake with {origin} failed: {error}")),
    }
}
