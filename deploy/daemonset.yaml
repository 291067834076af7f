# Runs one `gpufacts serve` on each GPU node of a cluster that has NVIDIA's GPU Operator.
# Build deploy/Containerfile, push it, and name the image below.
# The pod requests no GPU, so it takes none from other pods. It never calls the Kubernetes API.
#
# The four DaemonSets share one pod. They differ in how it gets the driver, and in how the Operator stops it.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: gpufacts
      labels:
        # Only hostPID and the hostPath volume need this, and only --owners needs those. Without them, the pod meets
        # the level "restricted".
        pod-security.kubernetes.io/enforce: privileged

  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: gpufacts, namespace: gpufacts}
    spec:
      selector:
        matchLabels: &labels {app.kubernetes.io/name: gpufacts}
      template:
        metadata:
          labels: *labels
          annotations: &scraping {prometheus.io/scrape: "true", prometheus.io/port: "9400"}
        spec:
          # In NRI mode this class does not exist, so Kubernetes refuses the pod.
          runtimeClassName: nvidia
          # The Operator changes the first label to free the driver, and waits only for pods that have it in their
          # nodeSelector. Nodes that give their GPUs to virtual machines lack the second. Those of a GPUCluster get no
          # pod, since they have no container toolkit.
          nodeSelector: &client
            nvidia.com/gpu.deploy.client: "true"
            nvidia.com/gpu.deploy.operator-validator: "true"
          affinity:
            # Both sides need this rule. Otherwise the scheduler does not retry a pod when the other has gone.
            podAntiAffinity: &one-for-each-node
              requiredDuringSchedulingIgnoredDuringExecution:
                - labelSelector: {matchLabels: *labels}
                  topologyKey: kubernetes.io/hostname
                  namespaces:
                    - gpufacts
                    # This must be the Operator's namespace: its NRI plugin gives the driver only to pods there.
                    - &operator gpu-operator
          <<: &pod
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            automountServiceAccountToken: false
            enableServiceLinks: false
            # An Operator before 26.7 does not wait for this pod before it unloads the driver.
            terminationGracePeriodSeconds: 5
            # The driver identifies processes by their PIDs on the host.
            hostPID: true
            securityContext:
              runAsNonRoot: true
              # Do not use "nobody": with hostPID, the pod could signal any host process that runs as the same user.
              runAsUser: 59400
              runAsGroup: 59400
              seccompProfile: {type: RuntimeDefault}
            containers:
              - name: gpufacts
                image: &image registry.example.com/gpufacts:0.2.0
                args: [serve, --listen, "0.0.0.0:9400", --dcgm, --owners]
                env:
                  - name: NODE_NAME
                    valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
                ports:
                  - {name: metrics, containerPort: 9400}
                # /health fails when no GPU answers, which is when the metrics matter most, so the probes use /.
                readinessProbe:
                  httpGet: {path: /, port: metrics}
                livenessProbe:
                  httpGet: {path: /, port: metrics}
                  initialDelaySeconds: 60
                resources: &resources
                  requests: {cpu: 20m, memory: 64Mi}
                  limits: {memory: 256Mi}
                securityContext: &confined
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
                volumeMounts:
                  - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            volumes:
              # This folder has only symbolic links, whose names give each container's pod and namespace.
              # The logs that they point to are not mounted.
              - name: container-names
                hostPath: {path: /var/log/containers, type: Directory}

  # An Operator before 26.7 has no label for other programs, so this follows the labels of its own pods.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: gpufacts-older-operator, namespace: gpufacts}
    spec:
      selector:
        matchLabels: &older-labels {<<: *labels, app.kubernetes.io/instance: older-operator}
      template:
        metadata: {labels: *older-labels, annotations: *scraping}
        spec:
          <<: *pod
          runtimeClassName: nvidia
          affinity:
            podAntiAffinity: *one-for-each-node
            nodeAffinity: &older-operator
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - {key: nvidia.com/gpu.deploy.client, operator: DoesNotExist}
                      - {key: nvidia.com/gpu.deploy.operator-validator, operator: In, values: ["true"]}
                      - {key: nvidia.com/gpu.deploy.dcgm-exporter, operator: NotIn, values: [paused-for-mig-change]}

  # No node label tells of NRI mode. So the pods for it give way to those above, and otherwise stay Pending.
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: gpufacts-nri}
    value: -1

  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: gpufacts-nri, namespace: *operator}
    spec:
      selector:
        matchLabels: &nri-labels {<<: *labels, app.kubernetes.io/instance: nri}
      template:
        metadata:
          labels: *nri-labels
          annotations: &nri-annotations {<<: *scraping, nvidia.cdi.k8s.io/pod: management.nvidia.com/gpu=all}
        spec:
          nodeSelector: *client
          affinity: {podAntiAffinity: *one-for-each-node}
          <<: &nri-pod
            <<: *pod
            priorityClassName: gpufacts-nri
            # A container that starts before the plugin never gets the driver. So this one fails, and is started
            # again, for as long as gpufacts exits with 12: the driver's library is missing.
            initContainers:
              - name: wait-for-driver
                image: *image
                command: [sh, -c, "gpufacts -L; test $? != 12"]
                resources: *resources
                securityContext: *confined

  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: gpufacts-nri-older-operator, namespace: *operator}
    spec:
      selector:
        matchLabels: &nri-older-labels {<<: *labels, app.kubernetes.io/instance: nri-older-operator}
      template:
        metadata: {labels: *nri-older-labels, annotations: *nri-annotations}
        spec:
          <<: *nri-pod
          affinity: {nodeAffinity: *older-operator, podAntiAffinity: *one-for-each-node}
