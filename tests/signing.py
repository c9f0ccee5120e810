"""Content credentials under a certificate that is made for the test."""

import io
from datetime import UTC, datetime, timedelta

import c2pa
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import AuthorityInformationAccessOID, ExtendedKeyUsageOID, NameOID

SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"


def action(name="c2pa.created", source=None, **more):
    return {
        "action": name,
        **({"digitalSourceType": SOURCE_TYPES + source} if source else {}),
        **more,
    }


def actions(*done, **more):
    return {"label": "c2pa.actions", "data": {"actions": list(done), **more}}


def signed(
    content,
    source="trainedAlgorithmicMedia",
    signer="Toy Voices",
    ocsp=None,
    remote=None,
    assertions=None,
    ingredient=None,
    until=None,
):
    """The WAV file with a manifest in it, or with only the address of a `remote` one.

    An `ingredient` is its description and its content. The certificate is valid `until` then.
    """
    manifest = {"assertions": assertions or [actions(action(source=source))]}
    settings = {"core": {"allowed_network_hosts": []}, "verify": {"verify_after_sign": False}}
    builder, out = c2pa.Builder(manifest, context=c2pa.Context.from_dict(settings)), io.BytesIO()
    if remote:
        builder.set_remote_url(remote)
        builder.set_no_embed()
    if ingredient:
        builder.add_ingredient(ingredient[0], "audio/wav", io.BytesIO(ingredient[1]))
    builder.sign(_signer(signer, ocsp, until), "audio/wav", io.BytesIO(content), out)
    return out.getvalue()


def _signer(name, ocsp, until):
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    usage = [False] * 9
    root = _certificate(
        "Toy Root",
        root_key,
        root_key,
        [x509.BasicConstraints(True, None), x509.KeyUsage(*usage[:5], True, *usage[:3])],
    )
    extensions = [
        x509.BasicConstraints(False, None),
        x509.KeyUsage(True, *usage[:8]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION]),
    ]
    if ocsp:
        where = x509.UniformResourceIdentifier(ocsp)
        access = x509.AccessDescription(AuthorityInformationAccessOID.OCSP, where)
        extensions.append(x509.AuthorityInformationAccess([access]))
    chain = _certificate(name, key, root_key, extensions, until) + root
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return c2pa.Signer.from_info(c2pa.C2paSignerInfo("es256", chain, secret, None))


def _certificate(subject, key, root_key, extensions, until=None):
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(
        _name("Toy Root"), _name(subject), key.public_key(), x509.random_serial_number()
    )
    builder = builder.not_valid_before(now - day).not_valid_after(until or now + day)
    for extension in [
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()),
    ]:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(root_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _name(text):
    parts = NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME
    return x509.Name([x509.NameAttribute(part, text) for part in parts])
