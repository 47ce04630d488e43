resources: [kubernetes.yaml]
images: [{name: descant, newName: registry.example/descant, newTag: latest}]
