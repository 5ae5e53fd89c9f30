# All that gsd needs in a namespace. Apply it there, and bind it to the people and agents who run tests.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gsd
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [events]
    verbs: [watch]
