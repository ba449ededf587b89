apiVersion: v2
name: hello
description: A web server that answers with a greeting
version: 1.0.0
