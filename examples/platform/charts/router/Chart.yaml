apiVersion: v2
name: router
version: 1.0.0
description: Stands for an ingress controller. It has only a CRD and its settings.
