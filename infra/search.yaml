AWSTemplateFormatVersion: "2010-09-09"
Description: Errata's OpenSearch domain. It holds a copy that the indexer can rebuild, so it goes with the stack.

Parameters:
  Name: {Type: String}
  InstanceType: {Type: String}
  InstanceCount: {Type: Number}
  VolumeGb: {Type: Number}
  RoleArns: {Type: CommaDelimitedList}

Conditions:
  SpansZones: !Not [!Equals [!Ref InstanceCount, "1"]]

Resources:
  Domain:
    Type: AWS::OpenSearchService::Domain
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    UpdatePolicy:
      EnableVersionUpgrade: true
    Properties:
      DomainName: !Ref Name
      EngineVersion: OpenSearch_3.5
      ClusterConfig:
        InstanceType: !Ref InstanceType
        InstanceCount: !Ref InstanceCount
        ZoneAwarenessEnabled: !If [SpansZones, true, false]
        ZoneAwarenessConfig: !If [SpansZones, {AvailabilityZoneCount: 3}, !Ref AWS::NoValue]
      EBSOptions: {EBSEnabled: true, VolumeType: gp3, VolumeSize: !Ref VolumeGb}
      EncryptionAtRestOptions: {Enabled: true}
      NodeToNodeEncryptionOptions: {Enabled: true}
      DomainEndpointOptions: {EnforceHTTPS: true, TLSSecurityPolicy: Policy-Min-TLS-1-2-2019-07}
      # The functions' own policies allow what each needs. This shuts out the rest of the account, administrators
      # included; other accounts and unsigned requests are allowed nothing in the first place.
      AccessPolicies:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal:
              AWS: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:root
            Action: es:ESHttp*
            Resource: !Sub arn:${AWS::Partition}:es:${AWS::Region}:${AWS::AccountId}:domain/${Name}/*
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: !Ref RoleArns

Outputs:
  Url:
    Value: !Sub https://${Domain.DomainEndpoint}
  Name:
    Value: !Ref Domain
