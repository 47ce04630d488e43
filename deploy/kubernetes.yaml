# Put the settings in a Secret named `descant`, DESCANT_FILES_URL among them. Set the image.
apiVersion: batch/v1
kind: Job
metadata: {name: descant-migrate}
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      enableServiceLinks: false
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: descant
          args: [migrate]
          envFrom: [{secretRef: {name: descant}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: descant-web}
spec:
  replicas: 2
  selector: {matchLabels: {app: descant-web}}
  template:
    metadata: {labels: {app: descant-web}}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true}
      containers:
        - name: web
          image: descant
          args: [web, --host, 0.0.0.0]
          envFrom: [{secretRef: {name: descant}}]
          # Where your ingress connects from. Without this, every client would share one address.
          env: [{name: FORWARDED_ALLOW_IPS, value: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"}]
          resources: {requests: {memory: 256Mi}}
          ports: [{containerPort: 8000}]
          startupProbe: {httpGet: {port: 8000, path: /healthz}, failureThreshold: 12}
          livenessProbe: {httpGet: {port: 8000, path: /healthz}}
          readinessProbe: {httpGet: {port: 8000, path: /readyz}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: descant-worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: descant-worker}}
  template:
    metadata: {labels: {app: descant-worker}}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: descant
          args: [worker]
          envFrom: [{secretRef: {name: descant}}]
          resources: {requests: {memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: descant-beat}
spec:
  replicas: 1
  selector: {matchLabels: {app: descant-beat}}
  template:
    metadata: {labels: {app: descant-beat}}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true}
      containers:
        - name: beat
          image: descant
          args: [beat]
          envFrom: [{secretRef: {name: descant}}]
          resources: {requests: {memory: 128Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: descant-web}
spec:
  selector: {app: descant-web}
  ports: [{port: 8000}]
