apiVersion: v1
data:
  id: 8cb741dd-40a3-b196-ad68-ed73bd50be99
  password: canary-stored
  random: VdlWpNmO
kind: ConfigMap
metadata:
  annotations:
    meta.helm.sh/release-name: app
    meta.helm.sh/release-namespace: format-1
  labels:
    app.kubernetes.io/managed-by: Helm
  name: app
  namespace: format-1
---
apiVersion: v1
data:
  url: db://canary-stored
kind: ConfigMap
metadata:
  name: extra
  namespace: format-1
---
apiVersion: v1
data:
  record.json: '{"steps":[{"owner":"tiller/format-1","step":{"name":"tiller","timeout":"5m0s","tiller":{"namespace":"format-1"}}},{"owner":"terraform/format-1/small","step":{"name":"small","timeout":"0s","terraform":{"name":"small","namespace":"format-1"}}},{"owner":"terraform/format-1/large","step":{"name":"large","timeout":"0s","terraform":{"name":"large","namespace":"format-1"}}},{"owner":"release/format-1/app","step":{"name":"app","timeout":"5m0s","release":{"name":"app","namespace":"format-1"}},"needs":["terraform/format-1/small"]},{"owner":"manifests/format-1/stored.extras","step":{"name":"extras","timeout":"5m0s","manifests":{"namespace":"format-1"}},"needs":["release/format-1/app"]}]}'
kind: ConfigMap
metadata:
  labels:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/record: stored
  name: kubectl-bootstrap.file.stored
  namespace: format-1
---
apiVersion: v1
data:
  inventory.json: '{"objects":[{"kind":"Secret","namespace":"format-1","name":"extra","digest":"143bdb999eb0a233"},{"kind":"ConfigMap","namespace":"format-1","name":"extra","digest":"9dec9148ff0a8998"}],"sensitive":{"format-1/configmap/extra":["/data/url"]}}'
kind: ConfigMap
metadata:
  labels:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/inventory: manifests
  name: kubectl-bootstrap.manifests.stored.extras
  namespace: format-1
---
apiVersion: v1
binaryData:
  applied.yaml.gz: H4sIAAAAAAAA/7RUQW/bPAy9+1cQvTttvi8FBt2ytugCtJ2RdMN2KhiZtbXIkiDRBrJh/32wk6hOnBbduuUUUSTf49Oj0anP5IOyRkAzTlbK5AIW5BslaSqlrQ0nFTHmyCgSAI1L0qH9B4DOCShJV93JYEUCWGlNPjl6DA4lCXi0vkJOx0mapkkf3y9RjrDm0nr1HVlZM1q9CyNlTyOzC10HJj+3mt4rkytTvJ2diIS81TSnx7Yenbr2tnYvsEoABqRia7mJpZhXyiShXn4jyUEkKRyV+I/0Onyvt0uR5uS0XT+DHxzJtqGznrvO6WGvzZ2AyWT8/6Q7M/qCOOuiMS2QJsnWv4Idrx1FhWfZQAN0LjzZ47KjX9HfMO3rtPDktJIYBJwNBquQZXnTwz5EH+AH9shUrDfpm9nnVmtlik8uR279xVQ5jUxbjN6Y7U/vwQ0BB5AAu1G69Jpt1Tpy35/3dkVGAPuatonSGkZlyEesFMg0T8A7b9zPbm6u5g9309urRTa9uIoJAA3quq/pM6UfZov7j/OvD7fTL8Pik7OTGFQVFiSgKKVvPxrt1KfbFW/+G40no/F+alZrnVmt5FrA7PHOcuYpULeNWzFVQ4ZCyLxdkuiBl8zumrgfAnDIpYDTXdH+XVyL815cGcUK9SVpXC9IWpMHAeNeAquKbM1H7gavuEMJ/SeIr5QdrOULTY5WnQ+qWgli0BPm6reVilX/VipPwdZeUhDw4+c2GvbsfdfX4VcAAAD//yUj4yASBwAA
data:
  inventory.json: '{"version":"v2.14.1","objects":[{"kind":"ServiceAccount","namespace":"format-1","name":"tiller","digest":"4e149a41f8aa2ae7"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRoleBinding","name":"tiller:format-1","digest":"982c48812cef6ea9"},{"kind":"Service","namespace":"format-1","name":"tiller-deploy","digest":"13125e2c8b3ae502"},{"group":"apps","kind":"Deployment","namespace":"format-1","name":"tiller-deploy","digest":"5973ea5d41ab1bea"}]}'
kind: ConfigMap
metadata:
  labels:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/inventory: tiller
  name: kubectl-bootstrap.tiller
  namespace: format-1
---
apiVersion: v1
data:
  main.tf: |
    variable "size" { type = number }

    # With a large size the state is split into chunks.
    resource "terraform_data" "server" {
      triggers_replace = format("%${var.size}s", "")
    }

    output "id" { value = terraform_data.server.id }
kind: ConfigMap
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/launch: '{"local":true}'
  labels:
    kubectl-bootstrap/terraform: large
  name: large.tf-config
  namespace: format-1
---
apiVersion: v1
data:
  terraform.tfstate: |-
    kubectl-bootstrap/v1: this state is split; read it with: kubectl bootstrap terraform state pull
    {"bank":"a","chunks":1,"sha256":"6183d658ac93815d0e5bba28ea3f1811d6b09f1be69aa3a97cc5eb9d90e681d1","key":"5SFLdP0ZeImIQJpkW1zvAmBAm33QiMlVzknRG7Mzl28="}
kind: ConfigMap
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: large.tf-state
  namespace: format-1
---
apiVersion: v1
binaryData:
  chunk: za23oZc65xywYegRPhjetzCLWLoxe4UFhUMIrn2hetzLlZdz8fdGYnxhaYvMNsaotXItoWvFrdpSw1COieBE4UT1uOaADWMz0bXag2w6Rl8cEIWQiqAMwGTrcJ0QFSjqU8OxQAztxSmDG+dmpH2yPFFB9fYH66zzdlj6ouSsrdT0YnvWnhI4ghou7pmVfRhTusf/zYxsXyG5GMwaFyrO1VjHp3L4BlrYH07tLEIYUMXOMHpFfi3z4b1+3fmGDRXD0G5XHSrgLSyl7Y1jw0WohGmDp2w9xZWOeiSCCte1QnGTiwV7lW8+R2CnT+Y4oNy1oi9WCAUfJ/jqznAut4LyAFbtPzxkJTBuHrsSZ2okjImiacizxStds/8lBa7bbidOhOEjvsaMb1U9FNi50mIGOR3SH8mMj1DDL4ZJ75iA9C1kkeuVLg2v2CeJel1rYQgXfMBkekkJ4n74kwt9jfd+b88SMPI1AV+KXA4dsbtN3gIkXbCt9c41Jld+W3dOazcbF8YNAaGCQhMDW2ZzaIq1qt0DetIP05hu6hZ/45i3JN/zxw27uMnKsRLKOXAURJACl7HFcDB1MoD61ryAur2NU244tpyt5zDyZJuJiLvL2AZbUK9hu02twam1Wn5ZCBxMbxMKeNDYnDPjQwhBPHFxUh0Q3LEw1FNmK+joKFQmnZuPJmoIO+0xeCYYbEf8+TfSCIlfrCxihMGnsDpgxdHgb/YR0TF7EjWcwxVnvbXCT3LEPzic7zbxzBso495/CzQ/4Az1xy9Js8ENe0eZ/fSzwYFhgJ0POtNY+yhMlBBnhn4oVWHrANOsKXMzJQy5NrvSDNAe1I/fPH1Gz36doCik6c04QyZzIfthyoaVnIEpdwrulmlLnfndjGr0i6LPsn2oZk10HNAZ+Mube7yLfTgS2/Foh/rl2RYyom4ydF5/49NKmIQD0INMaOLIKqUpyBS1NZWJ+7+blvN2tV3cyX3xzv8aKZB8iIjwnVaaqZVtADVP4hjZeRJdNs5G6K+NPrfNt+Dfqn2W5647c4NsPgUZnvXs2IUbhPAAKdWy6rWyZ8NrAUfWBmnpZDlAvtxvhlgp6CGXEtByOBJbTqAA6k1h9rl4Js6VhQCGbXdJ/ZqNeeDbW4DBnPrNrYvguaRxqpRQRSvpyAR53RdETlGLne2Df8uN5OMZtlUumy6dFwRCltJRv2XVu8squkBDGI2xUd3MbDIoMYrICnlwyZ/x4SyBC5e1PcoUiOg877GxeDMSSwv3jHejWx5BfBh0Kf1WYxWRN0YbhDFcR5uWov6ez2Sja6tnRtUxmrvYEf6js4kgRt+5b1/AGdpU0Bgb3tlr2SqXPhS83YyL+S0TBv/n7hH8VnybEmAaeG66lwfyoS/dbhBD/eAcCoqOx7ZDmwWF3hxdONUHXWTdb8IX6vvPfPFEPpaJ8NMKUKp+MVlvMHNvu1C7WPomTT8JACI+RNjXm2lUCd/QBUUCj3Ky67vUrc8HNXhi1K1ueps/slZxFAsgGZZAFy6OtSWxSzk7wR5JrxqfdoPZMZi4AOjqmqzu3yze74bfTDJrsxavo4lX/4x3oPlrRGd8SakcMftCqr8wjtRWvv4uZEtwnOToeCVm5H3JWWd519K6L3h53MT+1JUtDPt/eBIs2y4Eu2eymylLNApFnvaT1Nk813mhyxplOJmF9pIADKsoIMMUUpIvV590WnvOG+6P5hLNNv7m/TL3uYJWVIW6evcf/VDO9gFgyWVnyoFWgjbOHU9FaqhC1B5D00IfgopovHvPORex8QnB/5EPuctE0kKDA08LHZ3bL+01uEY1mupHK3OlufDfFSVlq3wCVjLu7kv/ogPK0SPSRLskI7a+tA8io00scvhUJWCtnpJCAA+RRDsRX+G4nWlRI5FNS5Ahjlz2NzstAaLOO6uTAAcNt1p0E9JLMrxrMHYEtdfm4o9bi4TOQIVdu+tFOo39ubVBIayEVWI7hRQ=
kind: ConfigMap
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: large.tf-state-a0
  namespace: format-1
---
apiVersion: v1
data:
  main.tf: |
    variable "size" { type = number }

    # With a large size the state is split into chunks.
    resource "terraform_data" "server" {
      triggers_replace = format("%${var.size}s", "")
    }

    output "id" { value = terraform_data.server.id }
kind: ConfigMap
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/launch: '{"local":true}'
  labels:
    kubectl-bootstrap/terraform: small
  name: small.tf-config
  namespace: format-1
---
apiVersion: v1
binaryData:
  chunk: 4czdXlkOCv8Q7Nw5MlVwk/L1hqfx5ey3EDt9LP1a6YuPULLzSjriNWSK2ifoM5vjYQx/2ocm7jt5rDdwvZ3hCt3QK3vCxJThmxzuaTjcGQh5fD59hqe/67baqMSRrhnfRYaZlPfMAHh7hYuFfWgGxWopOZRNgEM5VVzb1/pF1XvfQ5FUIJPBieHPJ7wfm3zCd1lQWAp03X8ILtNqJZIsOXPgVmhN95ftonHo2C+/caj+FOo0ePo49H8U+mHzGNee7Y44jDiLYHMd64WkuLXfUGORJ8zH8bVZDuAzu0aUkEmWH33yYpN1oWVGlRIka4EkfRqMaq29E3FTs4jix/SdCDgGslBwU6U+nSjNLU4x1Ljv6jMTIsY13p/RdKemFMGCUBwsW/yzB4WIK+eU2mja2gPTx4rchDAZju/JURIsXbvtgijd/FsBcKOmQS6PBpcBkrGouqLL/v5K1g==
kind: ConfigMap
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: small.tf-state-a0
  namespace: format-1
---
apiVersion: v1
data:
  key: dmFsdWU=
kind: Secret
metadata:
  name: extra
  namespace: format-1
type: Opaque
---
apiVersion: v1
data:
  terraform.tfvars: c2l6ZSA9IDExMDAwMDAK
kind: Secret
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  labels:
    kubectl-bootstrap/terraform: large
  name: large.tf-vars
  namespace: format-1
type: Opaque
---
apiVersion: v1
data:
  release: SDRzSUFBQUFBQUFDLzR4VTI1S2JPQkQ5RmFyekNqTkkzR3lxOGpCMllwdGNkeWNKdm9UVWxtNWdZaUVvSk94bHB2enZXK0R4SkhuWXFubEQzZWUwdXVsejlBaUtWQUppSUUwRE5wUXFyeUYraEx4c3RmbUhpMGJXdmVBUUEzWng2Q0RzNE9Bcjh1TWdqTDNKalJ1RUFmSjlqSFpnZ3lRdkpRUUlEd1F1cERBamREeG8xcGFOS1dzRk1TUktHeUtseGVxcUdVQmdnemJFZEJwaTBGMGpXaTI0NEhDMmdlMUphNGFHSzJFSUo0WU0zMzlNZEJTdHZsUkZOKzZOQ3phUXBreWZnMGM4UkpTcURSa3Uxd1AvMEZIQmpIUm9YUnR0V3RMY3R1SllQaEVlTThqcnRpSW1neGpaR1Z4VFQ4ZUtxRElYZXNobVFDbk51ZS83SVJLZTUva2lRanprRkZNdkR5WTU4M2tHZG5ZWllZVHJQY0ZCR0lkVE1abGdGQktQNTRneGJ6S2RFT3BSUm4wY0ljWVlwWXhUbm9kb3luSS9GNFM2cmhkRWtSZmtDS0U4b0dQVkk1R2QwR05aVEtKSlNJT0FZcy9OWGU1SDB5QU1PWjZHVVNTaW5FMUdmQ3NVRjYzZ0wrKzcxRTlyeWlBMmJTZnNETFJRdWpUbFVXUVFmOC9ndGlGYW4rcVdaL0RqRE9lekRiSm1CNGhWSjZVTlJsU05KRVpvaUw4LzcrdzVlTXRxbFpkRlJacWJubFJ5a01pNFhkaHVaazFhcFQzRDhraC8xZ1gvK2ZZOXdiTGJ2YW1Mdi9HMDIxVlNmVjB2VHZNS1NiNWNITGFiKy8zbm9pNlNaYkNuNjI5aHNseWMyRjN6VzF3ZVBwZXpTUFIzWFZvdE5GK25EeDhxZVVoV3A0SnQwaU5mZml2eWpmcyttYzlPMjgybkI0Nm4vWENYOEhUeFFlNzJkSlZLMWdlL2N2UFpKRmt0RVBYdVpiSkMwM2w1VnlUOTdDOWEvUnNrcS90NjkyWDJ3SmNMdythemRyZE9UNnlmN1pQVk84bFUyaVhMWFUreFc3QXE3WGJMdENmclFBMGNzdmxZYk5lQjVMMC85TkZ2MThHQllqZE1WaVpLVnUvMnRMcWYwZFdzM242NTg4YzdpOWV2NGZ6RGZsTEI5WTlydGhjVnVaN3lVbDVUZzVIRzN6Mm92eHdzU1R6R1E4S0Y0N0dwY0RqQ2tZT0ZtenNvUUd4Q0l4ZjVreEJzdUM0WVltQkVrYlozdEtuYml6V3ZUb0FZSE1mSjFDdnJTOTIxVE1RV2FacmIvMXQwcG43Wk03YU9LRk9IVXZIWW1vK29qNlRKMU5YcWNhWXNhOUROV0RGVHo3R1N4MWIyb2hFeUdQRFhLUWJXSDJOYzBxK3N6MHIybHRrTFN4dFNOZFpCaUVaYnhHcEYyeWtyYit2S3V0aW5WSVZsOXFXMmlCS25tNEhiRXNYcktyYmVwS3UzNWFmNU9sTy9QMG5JSG5Xdkc4SUc4Vi9lRlFmQitiOEFBQUQvLzNrVFVMS1dCUUFB
kind: Secret
metadata:
  labels:
    kubectl-bootstrap/revision: "1"
    modifiedAt: "1798210601"
    name: app
    owner: helm
    status: superseded
    version: "1"
  name: sh.helm.release.v1.app.v1
  namespace: format-1
type: helm.sh/release.v1
---
apiVersion: v1
data:
  release: SDRzSUFBQUFBQUFDLzR4VTIzS2JTQkQ5RmFyekNqSXo0aWFxOG1CcFZ4SzVlZGVPMFNXa3R1WUdJaG9HaWhsSmkxMzY5eTJRNVNRUFc4a2JkSi9UUFQxOXpqeURJcFdBR0VqVGdBMmx5bXVJbnlFdlcyMys0YUtSZFNjNHhJQmRIRGdJTzlqL2pMellEK0p4TkhMOXdFZWVoOUVXYkpEa0Z3VFBIVTFDN0dIa2hYNVA0RUlLTTBDSEg4M2FzakZsclNDR3g2Wm9DUmNXcTZ1bUI0RU4yaEJ6MEJERGE0dXpEV3hIV3RNZnR4S0djR0pJLy8zVFBFZlI2a3ROTkhKSEx0aEFtako5RFI1eEgxR3FOcVJ2clh2Ky9rQUZNOUtoZFcyMGFVbHowNHBqK1VKNHppQ3YyNHFZREdKa1ozQk5aUkJqTzRPS3FESVh1czltZ0VJZUlqZU1zTXRDTmhZQkppNmhIR0VlTXBMN0FtZGdaNWNSQnJqZUVld0hjVEFSVVlSUlFNWThSNHlObzBsRTZKZ3k2dUVRTWNZb1paenlQRUFUbG51NUlOUjF4MzRZanYwY0laVDdkS2g2SlBJZzlGRFdDOTNJeTEyY2V3aGhkK0pHdnZDeGh4QVYzSXZZQzc0VmlvdFc4TjgvdHhaS2w2WThpZ3ppTHhuY05FVHJVOTN5REw2ZTRYeTJRZFpzRDdFNlNHbURFVlVqaVJFYTRpK3ZDM29OM3JCYTVXVlJrV2JVa1VyMmFoaFdDWnYxdEVtcnRHTllIdW0zdXVEZi9ueFBzRHhzLzZpTHYvSGtzSzJrK3J5YW4yWVZrbnd4MzIvVzk3dTdvaTZTaGIranE4Y2dXY3hQN0xiNUlTNzNkK1UwRk4zdElhM21tcS9TcHcrVjNDZkxVOEhXNlpFdkhvdDg3YjVQWnRQVFp2M3BpZU5KMS9jU1kxMThrTnNkWGFhU2RmNzMzR3dhSmNzNW91TjdtU3pSWkZiZUZrazMvWXRXLy9ySjhyN2VQa3lmK0dKdTJHemFibGZwaVhYVFhiSjhKNWxLRDhsaTIxSHNGcXhLRDl0RjJwR1ZyM29PV1g4c05pdGY4czdyejlGdFZ2NmVZamRJbGlaTWx1OTJ0THFmMHVXMDNqemNla1BQNHUxYk9IKzFYMVordlhITmRxSWkxNys4bE5kVTc1cmh1bnVwbDczN0lrWkREM0h1ZUM0Wk94Uk5Bb2Z3SUhJRUQ4ZVUreTRWa3duWWNGMHd4TUNJSW0zbmFGTzNGeDllWlE4eE9JNlRxVGZXUTMxb21ZZ3QwalEzLzdmb1RIMzNZbXdkVWFiMnBlS3hOUnRRSDBtVHFhdXY0MHhaVnErYm9XS21YbU1sajYzc3QwYklvTWRmcCtoWlA0MXhTYit4N3BUc0xMTVRsamFrYXF5OUVJMjJpTldLOXFDc3ZLMHI2K0tWVWhXVzJaWGFJa3FjUmoyM0pZclhWV3lsWEs2YVQ5VmRwbjU4ZjdBOTZGNDNoUFhpdnp3aURvTHpmd0VBQVAvL3I1cnBrSUVGQUFBPQ==
kind: Secret
metadata:
  labels:
    kubectl-bootstrap/revision: "2"
    modifiedAt: "1798210601"
    name: app
    owner: helm
    status: deployed
    version: "2"
  name: sh.helm.release.v1.app.v2
  namespace: format-1
type: helm.sh/release.v1
---
apiVersion: v1
data:
  backup: eyJiYW5rIjoiYSIsImNodW5rcyI6MSwic2hhMjU2IjoiODUzNDdjMzk0N2U3ZGNlYmZjZGYzMDk0ZjJjYWY2ODY5ZjZiYjJjMzVkMDI1Nzg3ZTdhYjg1Njg5YWZmNDc1ZCIsImtleSI6Ik9yMzBZaTFHckFiRHpxamRlVGJ2RDlaM2lMak91eUx0WjJNWEsrOTRXMGs9In0=
  terraform.tfstate: eyJ2ZXJzaW9uIjo0LCJ0ZXJyYWZvcm1fdmVyc2lvbiI6IjEuMTEuNSIsInNlcmlhbCI6MiwibGluZWFnZSI6ImYxZjJkMDljLWQxOGYtNGMzZC1hOTAwLWE0MjE3NDQ5YjE5MyIsIm91dHB1dHMiOnsiaWQiOnsidmFsdWUiOiI4Y2I3NDFkZC00MGEzLWIxOTYtYWQ2OC1lZDczYmQ1MGJlOTkiLCJ0eXBlIjoic3RyaW5nIn19LCJyZXNvdXJjZXMiOlt7Im1vZGUiOiJtYW5hZ2VkIiwidHlwZSI6InRlcnJhZm9ybV9kYXRhIiwibmFtZSI6InNlcnZlciIsInByb3ZpZGVyIjoicHJvdmlkZXJbXCJ0ZXJyYWZvcm0uaW8vYnVpbHRpbi90ZXJyYWZvcm1cIl0iLCJpbnN0YW5jZXMiOlt7InNjaGVtYV92ZXJzaW9uIjowLCJhdHRyaWJ1dGVzIjp7ImlkIjoiOGNiNzQxZGQtNDBhMy1iMTk2LWFkNjgtZWQ3M2JkNTBiZTk5IiwiaW5wdXQiOm51bGwsIm91dHB1dCI6bnVsbCwidHJpZ2dlcnNfcmVwbGFjZSI6eyJ2YWx1ZSI6IiAgIiwidHlwZSI6InN0cmluZyJ9fSwic2Vuc2l0aXZlX2F0dHJpYnV0ZXMiOltdfV19XSwiY2hlY2tfcmVzdWx0cyI6bnVsbH0K
kind: Secret
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: small.tf-state
  namespace: format-1
type: Opaque
---
apiVersion: v1
data:
  terraform.tfvars: c2l6ZSA9IDIK
kind: Secret
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  labels:
    kubectl-bootstrap/terraform: small
  name: small.tf-vars
  namespace: format-1
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app: helm
    name: tiller
  name: tiller
  namespace: format-1
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app: helm
    name: tiller
  name: tiller-deploy
  namespace: format-1
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: tiller
    port: 44134
    protocol: TCP
    targetPort: tiller
  selector:
    app: helm
    name: tiller
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
  labels:
    app: helm
    name: tiller
  name: tiller-deploy
  namespace: format-1
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: helm
      name: tiller
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: helm
        name: tiller
    spec:
      automountServiceAccountToken: true
      containers:
      - env:
        - name: TILLER_NAMESPACE
          value: format-1
        - name: TILLER_HISTORY_MAX
          value: "0"
        image: ghcr.io/helm/tiller:v2.14.1
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: /liveness
            port: 44135
            scheme: HTTP
          initialDelaySeconds: 1
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        name: tiller
        ports:
        - containerPort: 44134
          name: tiller
          protocol: TCP
        - containerPort: 44135
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readiness
            port: 44135
            scheme: HTTP
          initialDelaySeconds: 1
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: tiller
      serviceAccountName: tiller
      terminationGracePeriodSeconds: 30
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: large.tf-state-lock
  namespace: format-1
spec:
  acquireTime: "2026-12-25T14:56:39.323033Z"
  renewTime: "2026-12-25T14:56:41.686534Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    kubectl-bootstrap/format: "1"
  name: small.tf-state-lock
  namespace: format-1
spec:
  acquireTime: "2026-12-25T14:56:39.086902Z"
  renewTime: "2026-12-25T14:56:40.843292Z"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app: helm
    name: tiller
  name: tiller:format-1
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
- kind: ServiceAccount
  name: tiller
  namespace: format-1
