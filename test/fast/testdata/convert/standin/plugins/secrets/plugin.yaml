# A stand-in for the helm-secrets plugin, of which helmfile calls `helm secrets decrypt FILE`.
name: secrets
version: 4.6.0
command: sops
