//! Verifies a server's certificate with OpenSSL, so that the results and error codes match Node's.

use std::collections::HashSet;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use foreign_types::ForeignType;
use openssl::error::ErrorStack;
use openssl::stack::Stack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags, X509VerifyParam};
use openssl::x509::{X509, X509Crl, X509PurposeId, X509StoreContext};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};

use super::client_certificate::parse_certificates;
use super::options::{TlsOptions, TlsPeer, create_option_error};
use crate::error::{Error, Result};
use crate::transport::callbacks::{CallbackRequest, Callbacks};

unsafe extern "C" {
    // The openssl crate loads revocation lists only from files.
    fn X509_STORE_add_crl(store: *mut c_void, crl: *mut c_void) -> c_int;
}

#[derive(Debug)]
pub enum CertificateRejection {
    Invalid {
        code: &'static str,
        reason: String,
        hint: Option<OptionHint>,
    },
    /// The chain is valid, but `checkServerIdentity` has not been called for this certificate. A handshake cannot await
    /// that call.
    Unapproved(Vec<u8>),
}

#[derive(Debug)]
pub struct OptionHint {
    pub option: &'static str,
    pub text: &'static str,
}

pub struct CertificateVerifier {
    /// The server name in handshakes with the peer. Any other name belongs to a proxy.
    peer_name: String,
    expected_name: String,
    /// `None` with `rejectUnauthorized: false`.
    trust_store: Option<TrustStore>,
    /// The certificates that the user's `checkServerIdentity` has accepted. `None` without that option.
    approved: Option<Mutex<HashSet<Vec<u8>>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

struct TrustStore {
    roots: Vec<X509>,
    revocation_lists: Vec<X509Crl>,
    flags: X509VerifyFlags,
}

impl CertificateVerifier {
    pub fn new(
        options: &TlsOptions,
        roots: &[String],
        extra_roots: &[X509],
        peer: &TlsPeer,
        provider: &CryptoProvider,
    ) -> Result<Self> {
        let mut trust_store =
            TrustStore { roots: extra_roots.to_vec(), revocation_lists: Vec::new(), flags: X509VerifyFlags::empty() };
        for pem in roots {
            trust_store.roots.extend(parse_certificates("ca", pem)?);
        }
        if peer.is_cluster_endpoint() {
            for pem in &options.crl {
                let list = X509Crl::from_pem(pem.as_bytes())
                    .map_err(|_| create_option_error("crl", "the value is not a PEM revocation list"))?;
                trust_store.revocation_lists.push(list);
                trust_store.flags |= X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL;
            }
        }
        trust_store.flags.set(X509VerifyFlags::PARTIAL_CHAIN, options.partial_chain);
        let servername = options.servername.clone().filter(|name| peer.is_configured_origin && !name.is_empty());
        Ok(Self {
            peer_name: peer.name.clone(),
            expected_name: servername.unwrap_or_else(|| peer.name.clone()),
            trust_store: (!options.accept_unauthorized).then_some(trust_store),
            approved: (options.identity_check_id.is_some() && peer.is_cluster_endpoint()).then(Mutex::default),
            algorithms: provider.signature_verification_algorithms,
        })
    }

    pub async fn check_server_identity(&self, callbacks: &dyn Callbacks, certificate: &[u8]) -> Result<()> {
        let encoded = BASE64_STANDARD.encode(certificate);
        callbacks
            .invoke_callback(CallbackRequest::CheckServerIdentity {
                host: self.expected_name.clone(),
                certificate: encoded,
            })
            .await?;
        let approved = self.approved.as_ref().ok_or_else(|| Error::internal("checkServerIdentity is not set"))?;
        approved.lock().unwrap().insert(certificate.to_vec());
        Ok(())
    }

    fn verify_certificate(
        &self,
        leaf: &[u8],
        intermediates: &[CertificateDer],
        name: &str,
    ) -> Result<Option<CertificateRejection>, ErrorStack> {
        let Some(trust_store) = &self.trust_store else { return Ok(None) };
        let is_peer = name.eq_ignore_ascii_case(&self.peer_name);
        let approved = if is_peer { self.approved.as_ref() } else { None };
        let name = if is_peer { &self.expected_name } else { name };
        let mut chain = Stack::new()?;
        for der in intermediates {
            chain.push(X509::from_der(der)?)?;
        }
        let certificate = X509::from_der(leaf)?;
        let store = trust_store.build_x509_store(approved.is_none().then_some(name), &certificate)?;
        let verify_error = X509StoreContext::new()?
            .init(&store, &certificate, &chain, |context| Ok((!context.verify_cert()?).then(|| context.error())))?;
        if let Some(verify_error) = verify_error {
            let (code, hint) = get_node_error_code(verify_error.as_raw(), intermediates.is_empty());
            let reason = format!("{} (for {name})", verify_error.error_string());
            return Ok(Some(CertificateRejection::Invalid { code, reason, hint }));
        }
        if let Some(approved) = approved
            && !approved.lock().unwrap().contains(leaf)
        {
            return Ok(Some(CertificateRejection::Unapproved(leaf.to_vec())));
        }
        Ok(None)
    }
}

impl TrustStore {
    fn build_x509_store(&self, name: Option<&str>, certificate: &X509) -> Result<X509Store, ErrorStack> {
        let mut parameters = X509VerifyParam::new()?;
        parameters.set_purpose(X509PurposeId::SSL_SERVER)?;
        parameters.set_auth_level(1);
        parameters.set_flags(self.flags)?;
        // As in Node, the common name is checked if the certificate has no DNS name.
        if !certificate.subject_alt_names().iter().flatten().any(|name| name.dnsname().is_some()) {
            parameters.set_hostflags(X509CheckFlags::ALWAYS_CHECK_SUBJECT);
        }
        match name.map(|name| (name, name.parse())) {
            Some((_, Ok(address))) => parameters.set_ip(address)?,
            Some((name, Err(_))) => parameters.set_host(name.trim_end_matches('.'))?,
            None => {}
        }
        let mut store = X509StoreBuilder::new()?;
        store.set_param(&parameters)?;
        for root in &self.roots {
            store.add_cert(root.clone())?;
        }
        for list in &self.revocation_lists {
            // SAFETY: both objects are alive, and the store increments the reference count of the list.
            if unsafe { X509_STORE_add_crl(store.as_ptr().cast(), list.as_ptr().cast()) } != 1 {
                return Err(ErrorStack::get());
            }
        }
        Ok(store.build())
    }
}

/// Returns Node's error code for an OpenSSL `X509_V_ERR` number, and a hint if there is a common fix.
fn get_node_error_code(verify_error: c_int, is_leaf_only: bool) -> (&'static str, Option<OptionHint>) {
    const ISSUER_HINT: OptionHint = OptionHint { option: "ssl.ca", text: "pass the issuer's certificate as ssl.ca" };
    const SELF_SIGNED_HINT: OptionHint = OptionHint { option: "ssl.ca", text: "pass the certificate as ssl.ca" };
    const HOST_NAME_HINT: OptionHint = OptionHint {
        option: "ssl.servername",
        text: "use a host name that the certificate lists, or set ssl.servername",
    };
    match verify_error {
        2 => ("UNABLE_TO_GET_ISSUER_CERT", Some(ISSUER_HINT)),
        3 => ("UNABLE_TO_GET_CRL", None),
        7 => ("CERT_SIGNATURE_FAILURE", None),
        9 => ("CERT_NOT_YET_VALID", None),
        10 => ("CERT_HAS_EXPIRED", None),
        12 => ("CRL_HAS_EXPIRED", None),
        18 => ("DEPTH_ZERO_SELF_SIGNED_CERT", Some(SELF_SIGNED_HINT)),
        19 => ("SELF_SIGNED_CERT_IN_CHAIN", Some(ISSUER_HINT)),
        20 if !is_leaf_only => ("UNABLE_TO_GET_ISSUER_CERT_LOCALLY", Some(ISSUER_HINT)),
        20 | 21 => ("UNABLE_TO_VERIFY_LEAF_SIGNATURE", Some(ISSUER_HINT)),
        23 => ("CERT_REVOKED", None),
        26 => ("INVALID_PURPOSE", None),
        62 | 64 => ("ERR_TLS_CERT_ALTNAME_INVALID", Some(HOST_NAME_HINT)),
        _ => ("CERT_REJECTED", None),
    }
}

/// Uses OpenSSL, because rustls cannot parse the version 1 certificates that Node accepts.
fn extract_public_key(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
    let key = X509::from_der(certificate).and_then(|certificate| certificate.public_key()?.public_key_to_der());
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.verify_certificate(leaf, intermediates, &name.to_str()).map_err(|_| CertificateError::BadEncoding)? {
            None => Ok(ServerCertVerified::assertion()),
            Some(rejection) => Err(CertificateError::Other(OtherError(Arc::new(rejection))).into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = extract_public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        let is_valid =
            algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signature.signature()).is_ok());
        if is_valid { Ok(HandshakeSignatureValid::assertion()) } else { Err(CertificateError::BadSignature.into()) }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature_with_raw_key(
            message,
            &extract_public_key(certificate)?,
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl fmt::Debug for CertificateVerifier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Verifier").field("expected_name", &self.expected_name).finish_non_exhaustive()
    }
}

impl fmt::Display for CertificateRejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Invalid { reason, .. } => f.write_str(reason),
            Self::Unapproved(_) => f.write_str("checkServerIdentity has not been called for the certificate"),
        }
    }
}

impl std::error::Error for CertificateRejection {}
