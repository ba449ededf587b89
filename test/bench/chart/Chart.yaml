apiVersion: v2
name: app
version: 1.0.0
description: The benchmark's workload
