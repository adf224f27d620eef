//! Loads the client's certificate and key from `ssl.cert` and `ssl.key`, or from `ssl.pfx`.

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::CertifiedKey;

use super::options::{TlsOptions, create_option_error};
use crate::error::{Error, Result};

pub struct ClientCertificate {
    pub key: CertifiedKey,
    /// The CA certificates in `ssl.pfx`, which Node adds to the trusted roots.
    pub authorities: Vec<X509>,
}

pub fn load_client_certificate(options: &TlsOptions, provider: &CryptoProvider) -> Result<Option<ClientCertificate>> {
    let passphrase = options.passphrase.as_deref().unwrap_or_default();
    if passphrase.contains('\0') {
        return Err(create_option_error("passphrase", "the value contains a NUL character"));
    }
    let (key, chain, authorities) = match (&options.pfx, &options.cert, &options.key) {
        (Some(pfx), ..) => {
            let archive = Pkcs12::from_der(&BASE64_STANDARD.decode(pfx).map_err(Error::internal)?);
            let parsed = archive
                .map_err(|_| create_option_error("pfx", "the value is not a PKCS#12 archive"))?
                .parse2(passphrase);
            let parsed = parsed.map_err(|_| {
                create_option_error("pfx", "the passphrase is wrong, or the archive uses a legacy cipher")
            })?;
            let (key, leaf) = parsed
                .pkey
                .zip(parsed.cert)
                .ok_or_else(|| create_option_error("pfx", "the archive lacks a key or a certificate"))?;
            let authorities: Vec<X509> = parsed.ca.into_iter().flatten().collect();
            (key, [vec![leaf], authorities.clone()].concat(), authorities)
        }
        (None, Some(cert), Some(key)) => {
            let key = PKey::private_key_from_pem_passphrase(key.as_bytes(), passphrase.as_bytes())
                .map_err(|_| create_option_error("key", "the value is not a PEM key, or the passphrase is wrong"))?;
            (key, parse_certificates("cert", cert)?, Vec::new())
        }
        _ => return Ok(None),
    };
    Ok(Some(ClientCertificate { key: create_certified_key(&key, &chain, provider)?, authorities }))
}

pub fn parse_certificates(option: &str, pem: &str) -> Result<Vec<X509>> {
    let parsed = X509::stack_from_pem(pem.as_bytes()).ok().filter(|certificates| !certificates.is_empty());
    parsed.ok_or_else(|| {
        create_option_error(option, "the value contains no PEM certificate")
            .with_hint("pass the file's contents, not its name")
    })
}

fn create_certified_key(key: &PKey<Private>, chain: &[X509], provider: &CryptoProvider) -> Result<CertifiedKey> {
    if !chain[0].public_key().is_ok_and(|public_key| public_key.public_eq(key)) {
        return Err(create_option_error("key", "the key does not match the certificate"));
    }
    let der = PrivatePkcs8KeyDer::from(key.private_key_to_pkcs8().map_err(Error::internal)?);
    let signer =
        provider.key_provider.load_private_key(der.into()).map_err(|cause| create_option_error("key", cause))?;
    let chain = chain.iter().map(|certificate| certificate.to_der().map(Into::into)).collect::<Result<_, _>>();
    Ok(CertifiedKey::new(chain.map_err(Error::internal)?, signer))
}
