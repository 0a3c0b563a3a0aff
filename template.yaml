AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Errata, a memory of corrections in front of an LLM assistant

Parameters:
  Moderation:
    Description: With review, corrections from visitors and end users wait for an admin
    Type: String
    AllowedValues: [review, open]
    Default: review
  PublicAccess:
    Description: Whether visitors without a key may ask, vote and propose corrections
    Type: String
    AllowedValues: ["false", "true"]
    Default: "false"
  AllowedOrigins:
    Description: Other sites whose pages may call the API, separated by commas
    Type: String
    AllowedPattern: (https?://[^\s/?#*,]+(, *https?://[^\s/?#*,]+)*)?
    Default: ""
  OidcIssuer:
    Description: For the company's sign-in, the issuer URL of an OpenID Connect provider
    Type: String
    AllowedPattern: (https://\S+)?
    Default: ""
  OidcClientId:
    Type: String
    Default: ""
  OidcClientSecretArn:
    Description: The full ARN of a secret that holds that client's secret as plain text, if it has one
    Type: String
    AllowedPattern: (arn:[a-z-]+:secretsmanager:\S+)?
    Default: ""
  OidcRoles:
    Description: The provider's groups and their roles, such as it=admin, support=reviewer:shop+docs
    Type: String
    AllowedPattern: ([^,]+= *(viewer|reviewer|admin)(:[^,=]+)?(,[^,]+= *(viewer|reviewer|admin)(:[^,=]+)?)*)?
    Default: ""
  OidcGroupsClaim:
    Type: String
    Default: groups
  OidcScopes:
    Type: String
    Default: openid email profile
  AuditRetentionDays:
    Type: Number
    MinValue: 1
    MaxValue: 36500
    Default: 730
  BedrockModel:
    Description: The id of a Bedrock model or inference profile that answers
    Type: String
    AllowedPattern: ([a-z0-9-]+\.[a-z0-9.:-]+)?
    Default: ""
  KnowledgeBaseId:
    Description: A Bedrock Knowledge Base in this region to retrieve passages from
    Type: String
    AllowedPattern: ([0-9a-zA-Z]{10})?
    Default: ""
  UpstreamUrl:
    Description: Instead of Bedrock, the base URL of an OpenAI-compatible server
    Type: String
    AllowedPattern: (https?://\S+)?
    Default: ""
  UpstreamModel:
    Description: The model to ask that server for
    Type: String
    Default: ""
  UpstreamApiKeySecretArn:
    Description: The full ARN of a secret that holds that server's key as plain text
    Type: String
    AllowedPattern: (arn:[a-z-]+:secretsmanager:\S+)?
    Default: ""
  DailyModelCalls:
    Description: The most model calls in a day; 0 is no cap
    Type: Number
    MinValue: 0
    Default: 0
  Judge:
    Description: Whether the model is asked about matches that the verifier is unsure of, at one short call each
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  JudgeModel:
    Description: Another model of the same provider to ask about those
    Type: String
    AllowedPattern: "[^\\s*?]*"
    Default: ""
  JudgeDeadline:
    Description: The seconds that a question waits for the judge
    Type: Number
    MinValue: 0.1
    MaxValue: 20
    Default: 2
  MemoPhrases:
    Description: Whether the model, if there is one, writes search phrases for each shared memo, at one call a memo
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  Embedder:
    Type: String
    AllowedValues: [granite, bedrock, openai, minilm] # older stacks hold minilm, which now means granite
    Default: granite
  EmbedderModel:
    Description: For bedrock and openai, such as amazon.titan-embed-text-v2:0
    Type: String
    Default: ""
  EmbedderDimension:
    Description: For bedrock and openai, the length of a vector
    Type: String
    AllowedPattern: "[0-9]*"
    Default: ""
  EmbedderUrl:
    Description: For openai, the server's base URL
    Type: String
    AllowedPattern: (https?://\S+)?
    Default: ""
  EmbedderApiKeySecretArn:
    Description: For openai, the full ARN of a secret that holds the key as plain text
    Type: String
    AllowedPattern: (arn:[a-z-]+:secretsmanager:\S+)?
    Default: ""
  Matcher:
    Type: String
    AllowedValues: [verified, cosine]
    Default: verified
  SearchInstanceType:
    Type: String
    AllowedPattern: "[a-z0-9]+\\.[a-z0-9]+\\.search"
    Default: t3.small.search
  SearchInstanceCount:
    Description: More than one are spread over three availability zones
    Type: Number
    AllowedValues: [1, 3, 6, 9]
    Default: 1
  SearchVolumeGb:
    Type: Number
    MinValue: 10
    Default: 10
  ExistingSearchUrl:
    Description: The https:// endpoint of an OpenSearch domain to use instead of a new one
    Type: String
    AllowedPattern: (https://[^\s/]+)?
    Default: ""
  ExistingSearchName:
    Description: That domain's name; it must be in this account and region
    Type: String
    AllowedPattern: "[a-z0-9-]*"
    Default: ""
  ExistingTableName:
    Description: A table that Errata made earlier, or a restored copy of one, to use instead of a new one
    Type: String
    AllowedPattern: "[A-Za-z0-9_.-]*"
    Default: ""
  RequestsPerSecond:
    Description: The gateway answers 429 above this rate, all callers together
    Type: Number
    MinValue: 1
    Default: 50
  Streaming:
    Description: Whether to add StreamUrl, a function URL at which answers stream and may take minutes
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  StreamConcurrency:
    Description: The most requests at once at StreamUrl; 0 is no cap, as a new account cannot reserve any
    Type: Number
    MinValue: 0
    Default: 0
  IndexerConcurrency:
    Description: The most indexers at once; a new account may run only 10 functions in all
    Type: Number
    MinValue: 2
    MaxValue: 1000
    Default: 2
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365, 731]
    Default: 30
  AlarmEmail:
    Description: An address to send alarms to
    Type: String
    AllowedPattern: (\S+@\S+)?
    Default: ""

Rules:
  OneModel:
    RuleCondition: !Not [!Equals [!Ref UpstreamUrl, ""]]
    Assertions:
      - Assert: !Equals [!Ref BedrockModel, ""]
        AssertDescription: Set UpstreamUrl or BedrockModel, not both
      - Assert: !Not [!Equals [!Ref UpstreamModel, ""]]
        AssertDescription: UpstreamUrl also needs UpstreamModel
  WholeSignIn:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref OidcClientId, ""]], !Not [!Equals [!Ref OidcRoles, ""]]]
        AssertDescription: OidcIssuer also needs OidcClientId and OidcRoles
  NamedEmbedder:
    RuleCondition: !Or [!Equals [!Ref Embedder, bedrock], !Equals [!Ref Embedder, openai]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref EmbedderModel, ""]], !Not [!Equals [!Ref EmbedderDimension, ""]]]
        AssertDescription: This Embedder also needs EmbedderModel and EmbedderDimension
  ReachableEmbedder:
    RuleCondition: !Equals [!Ref Embedder, openai]
    Assertions:
      - Assert: !Not [!Equals [!Ref EmbedderUrl, ""]]
        AssertDescription: Embedder=openai also needs EmbedderUrl
  WholeExistingDomain:
    RuleCondition: !Or [!Not [!Equals [!Ref ExistingSearchUrl, ""]], !Not [!Equals [!Ref ExistingSearchName, ""]]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref ExistingSearchUrl, ""]], !Not [!Equals [!Ref ExistingSearchName, ""]]]
        AssertDescription: Set ExistingSearchUrl and ExistingSearchName together

Conditions:
  MakesTable: !Equals [!Ref ExistingTableName, ""]
  MakesDomain: !Equals [!Ref ExistingSearchUrl, ""]
  Streams: !Equals [!Ref Streaming, "true"]
  CapsStreams: !Not [!Equals [!Ref StreamConcurrency, 0]]
  UsesOidcSecret: !Not [!Equals [!Ref OidcClientSecretArn, ""]]
  UsesBedrockModel: !Not [!Equals [!Ref BedrockModel, ""]]
  UsesJudgeModel: !Not [!Equals [!Ref JudgeModel, ""]]
  UsesKnowledgeBase: !Not [!Equals [!Ref KnowledgeBaseId, ""]]
  UsesUpstreamKey: !Not [!Equals [!Ref UpstreamApiKeySecretArn, ""]]
  UsesBedrockEmbedder: !Equals [!Ref Embedder, bedrock]
  UsesEmbedderKey: !Not [!Equals [!Ref EmbedderApiKeySecretArn, ""]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    CodeUri: functions
    Layers: [!Ref CoreLayer]
    MemorySize: 1769 # one whole vCPU, for the embedder and the verifier
    Timeout: 29
    Tracing: Active
    Environment:
      # Any setting in docs/settings.md can be added here. An empty one counts as unset.
      Variables:
        ERRATA_BACKEND: aws
        ERRATA_STACK: !Ref AWS::StackName
        ERRATA_MODELS_DIR: /opt/models
        ERRATA_TABLE: !If [MakesTable, !Ref Table, !Ref ExistingTableName]
        ERRATA_QUEUE_URL: !Ref Queue
        ERRATA_OPENSEARCH_URL: !If [MakesDomain, !GetAtt Search.Outputs.Url, !Ref ExistingSearchUrl]
        ERRATA_OPENSEARCH_INDEX: !Sub
          - errata-${Id} # stacks that share a domain stay apart
          - Id: !Select [0, !Split ["-", !Select [2, !Split [/, !Ref AWS::StackId]]]]
        ERRATA_ADMIN_TOKEN_SECRET: !Ref AdminToken
        ERRATA_SIGNING_KEY_SECRET: !Ref SigningKey
        ERRATA_MODERATION: !Ref Moderation
        ERRATA_PUBLIC_ACCESS: !Ref PublicAccess
        ERRATA_ALLOWED_ORIGINS: !Ref AllowedOrigins
        ERRATA_OIDC_ISSUER: !Ref OidcIssuer
        ERRATA_OIDC_CLIENT_ID: !Ref OidcClientId
        ERRATA_OIDC_CLIENT_SECRET_SECRET: !Ref OidcClientSecretArn
        ERRATA_OIDC_ROLES: !Ref OidcRoles
        ERRATA_OIDC_GROUPS_CLAIM: !Ref OidcGroupsClaim
        ERRATA_OIDC_SCOPES: !Ref OidcScopes
        ERRATA_AUDIT_TTL_DAYS: !Ref AuditRetentionDays
        ERRATA_BEDROCK_MODEL: !Ref BedrockModel
        ERRATA_KNOWLEDGE_BASE_ID: !Ref KnowledgeBaseId
        ERRATA_UPSTREAM_URL: !Ref UpstreamUrl
        ERRATA_MODEL: !Ref UpstreamModel
        ERRATA_UPSTREAM_API_KEY_SECRET: !Ref UpstreamApiKeySecretArn
        ERRATA_MODEL_DEADLINE: 25 # inside the gateway's 30 seconds
        ERRATA_DAILY_MODEL_CALLS: !Ref DailyModelCalls
        ERRATA_JUDGE_ENABLED: !Ref Judge
        ERRATA_JUDGE_MODEL: !Ref JudgeModel
        ERRATA_JUDGE_DEADLINE: !Ref JudgeDeadline
        ERRATA_MEMO_PHRASES: !Ref MemoPhrases
        ERRATA_EMBEDDER: !Ref Embedder
        ERRATA_EMBEDDER_MODEL: !Ref EmbedderModel
        ERRATA_EMBEDDER_DIMENSION: !Ref EmbedderDimension
        ERRATA_EMBEDDER_URL: !Ref EmbedderUrl
        ERRATA_EMBEDDER_API_KEY_SECRET: !Ref EmbedderApiKeySecretArn
        ERRATA_MATCHER: !Ref Matcher

Resources:
  # ---- Data

  Table:
    Type: AWS::DynamoDB::Table
    Condition: MakesTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: list_name, AttributeType: S}
        - {AttributeName: list_order, AttributeType: S}
        - {AttributeName: ranked_on, AttributeType: S}
        - {AttributeName: n_count, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: listings
          KeySchema:
            - {AttributeName: list_name, KeyType: HASH}
            - {AttributeName: list_order, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: ranks
          KeySchema:
            - {AttributeName: ranked_on, KeyType: HASH}
            - {AttributeName: n_count, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360 # six times the indexer's timeout
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  AdminToken:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Errata's admin bearer token
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  SigningKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Signs Errata's visitor cookies and list cursors
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  Search:
    Type: AWS::Serverless::Application
    Condition: MakesDomain
    Properties:
      Location: infra/search.yaml
      Parameters:
        Name: !Sub
          - errata-${Id}
          - Id: !Select [0, !Split ["-", !Select [2, !Split [/, !Ref AWS::StackId]]]]
        InstanceType: !Ref SearchInstanceType
        InstanceCount: !Ref SearchInstanceCount
        VolumeGb: !Ref SearchVolumeGb
        RoleArns: !Sub ${ChatRole.Arn},${StreamRole.Arn},${CorrectionsRole.Arn},${AdminRole.Arn},${IndexerRole.Arn}

  # ---- The API. Callers are authenticated in the functions. SAM's HttpApi events are not used, because
  # `sam deploy --guided` would stop at each one to ask about that.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # No headers and no query string, so no tokens and no question text.
        Format: >-
          {"request_id":"$context.requestId","time":"$context.requestTime","address":"$context.identity.sourceIp",
          "method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status",
          "milliseconds":"$context.responseLatency","error":"$context.integrationErrorMessage"}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      # Under this prefix one entry in the account's size-limited log policy covers every group.
      LogGroupName: !Sub /aws/vendedlogs/errata/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # The most specific route wins. tests/aws/test_routes.py checks these against the functions' own tables.
  DefaultRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${ChatIntegration}
  AnswersRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/answers
      Target: !Sub integrations/${ChatIntegration}
  RecallRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/memos/recall
      Target: !Sub integrations/${ChatIntegration}
  CheckRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}/check
      Target: !Sub integrations/${ChatIntegration}
  VoteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/feedback
      Target: !Sub integrations/${FeedbackIntegration}
  SameRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/feedback/same
      Target: !Sub integrations/${FeedbackIntegration}
  CacheVoteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /cache/entries/{id}/feedback
      Target: !Sub integrations/${FeedbackIntegration}
  ServedRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/feedback/served
      Target: !Sub integrations/${CorrectionsIntegration}
  CorrectRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/feedback/correct
      Target: !Sub integrations/${CorrectionsIntegration}
  CorrectionsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections
      Target: !Sub integrations/${CorrectionsIntegration}
  CorrectionRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}
      Target: !Sub integrations/${CorrectionsIntegration}
  CorrectionActionRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}/{action}
      Target: !Sub integrations/${CorrectionsIntegration}
  ReviewRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/review
      Target: !Sub integrations/${CorrectionsIntegration}
  ReviewItemRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/review/{proxy+}
      Target: !Sub integrations/${CorrectionsIntegration}
  HitRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}/hits/{wording}
      Target: !Sub integrations/${CorrectionsIntegration}
  GapsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/gaps
      Target: !Sub integrations/${CorrectionsIntegration}
  GapRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/gaps/{action}
      Target: !Sub integrations/${CorrectionsIntegration}
  ContradictionsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/contradictions
      Target: !Sub integrations/${CorrectionsIntegration}
  ContradictionRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/contradictions/{id}
      Target: !Sub integrations/${CorrectionsIntegration}
  SpecificationRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /openapi.json
      Target: !Sub integrations/${AdminIntegration}
  MetricsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /metrics
      Target: !Sub integrations/${AdminIntegration}
  StatsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/stats
      Target: !Sub integrations/${AdminIntegration}
  CorrectionVotesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}/feedback
      Target: !Sub integrations/${AdminIntegration}
  StandingVotesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/corrections/{id}/votes
      Target: !Sub integrations/${AdminIntegration}
  DownVotedRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/review/down-voted
      Target: !Sub integrations/${AdminIntegration}
  DismissalRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/review/down-voted/{id}
      Target: !Sub integrations/${AdminIntegration}
  OtherApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/{proxy+}
      Target: !Sub integrations/${AdminIntegration}
  OtherCacheRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /cache/{proxy+}
      Target: !Sub integrations/${AdminIntegration}

  # ---- The functions

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, BuildArchitecture: x86_64, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: The errata package, its dependencies and its models
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  ChatFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Answers questions, and serves the pages
      Handler: errata_functions.chat.handler
      Role: !GetAtt ChatRole.Arn
      LoggingConfig: {LogGroup: !Ref ChatLogs}

  ChatIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ChatFunction.Arn
      PayloadFormatVersion: "2.0"

  ChatPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ChatFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  ChatRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ChatLogs.Arn

  ChatLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  FeedbackFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Takes votes
      Handler: errata_functions.handlers.feedback_handler
      Role: !GetAtt FeedbackRole.Arn
      LoggingConfig: {LogGroup: !Ref FeedbackLogs}

  FeedbackIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt FeedbackFunction.Arn
      PayloadFormatVersion: "2.0"

  FeedbackPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref FeedbackFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  FeedbackRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt FeedbackLogs.Arn

  FeedbackLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CorrectionsFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Takes corrections, and lets reviewers decide on and edit them
      Handler: errata_functions.handlers.corrections_handler
      Role: !GetAtt CorrectionsRole.Arn
      LoggingConfig: {LogGroup: !Ref CorrectionsLogs}

  CorrectionsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt CorrectionsFunction.Arn
      PayloadFormatVersion: "2.0"

  CorrectionsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref CorrectionsFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  CorrectionsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CorrectionsLogs.Arn

  CorrectionsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  AdminFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Manages people, keys, cached answers, memos, imports and backups
      Handler: errata_functions.handlers.admin_handler
      Role: !GetAtt AdminRole.Arn
      LoggingConfig: {LogGroup: !Ref AdminLogs}

  AdminIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt AdminFunction.Arn
      PayloadFormatVersion: "2.0"

  AdminPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref AdminFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt AdminLogs.Arn

  AdminLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # An HTTP API cannot stream, so every route is also served at a function URL.
  StreamFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Serves every route at StreamUrl, where answers leave as the model makes them
      Handler: errata_functions.handlers.everything
      Role: !GetAtt StreamRole.Arn
      LoggingConfig: {LogGroup: !Ref StreamLogs}
      Timeout: 900
      ReservedConcurrentExecutions: !If [CapsStreams, !Ref StreamConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          AWS_LAMBDA_EXEC_WRAPPER: /var/task/errata_functions/stream_runtime.sh
          PYTHONPATH: /opt/python # the usual runtime client would add the layer
          ERRATA_MODEL_DEADLINE: 600

  StreamEndpoint:
    Type: AWS::Lambda::Url
    Condition: Streams
    Properties:
      TargetFunctionArn: !GetAtt StreamFunction.Arn
      AuthType: NONE # callers are authenticated in the function, as behind the gateway
      InvokeMode: RESPONSE_STREAM

  StreamUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: Streams
    Properties:
      FunctionName: !Ref StreamFunction
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  StreamPermission:
    Type: AWS::Lambda::Permission
    Condition: Streams
    Properties:
      FunctionName: !Ref StreamFunction
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  StreamRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt StreamLogs.Arn

  StreamLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  IndexerFunction:
    Type: AWS::Serverless::Function
    DependsOn: Trace
    Metadata: {BuildMethod: makefile, ContextPath: ., WorkingDirectory: .}
    Properties:
      Description: Keeps the search index in step with the table
      Handler: errata_functions.indexer.handler
      Role: !GetAtt IndexerRole.Arn
      LoggingConfig: {LogGroup: !Ref IndexerLogs}
      Timeout: 60
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60} # the next sweep is the retry
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref IndexerConcurrency}
        Sweep:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  IndexerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IndexerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt Queue.Arn

  IndexerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # ---- Who may do what. These are apart from the roles because the domain's own policy names the roles.

  UseTable:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: UseTable
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref FeedbackRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
              - dynamodb:ConditionCheckItem
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [MakesTable, !Ref Table, !Ref ExistingTableName]

  ListTable:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: ListTable
      Roles: [!Ref StreamRole, !Ref CorrectionsRole, !Ref AdminRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
              - Name: !If [MakesTable, !Ref Table, !Ref ExistingTableName]

  ScanTable:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: ScanTable
      Roles: [!Ref StreamRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Scan
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [MakesTable, !Ref Table, !Ref ExistingTableName]

  WakeIndexer:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: WakeIndexer
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref FeedbackRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn

  KnowCallers:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: KnowCallers
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref FeedbackRole, !Ref CorrectionsRole, !Ref AdminRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: [!Ref AdminToken, !Ref SigningKey]

  ReadOidcSecret:
    Type: AWS::IAM::Policy
    Condition: UsesOidcSecret
    Properties:
      PolicyName: ReadOidcSecret
      Roles: [!Ref StreamRole, !Ref AdminRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref OidcClientSecretArn

  SearchIndex:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: SearchIndex
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: es:ESHttpPost
            Resource: !Sub
              - arn:${AWS::Partition}:es:${AWS::Region}:${AWS::AccountId}:domain/${Domain}/errata-${Id}-*/_msearch
              - Domain: !If [MakesDomain, !GetAtt Search.Outputs.Name, !Ref ExistingSearchName]
                Id: !Select [0, !Split ["-", !Select [2, !Split [/, !Ref AWS::StackId]]]]

  WriteIndex:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: WriteIndex
      Roles: [!Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [es:ESHttpGet, es:ESHttpPut, es:ESHttpPost, es:ESHttpDelete]
            Resource: !Sub
              - arn:${AWS::Partition}:es:${AWS::Region}:${AWS::AccountId}:domain/${Domain}/errata-${Id}-*
              - Domain: !If [MakesDomain, !GetAtt Search.Outputs.Name, !Ref ExistingSearchName]
                Id: !Select [0, !Split ["-", !Select [2, !Split [/, !Ref AWS::StackId]]]]

  Trace: # Lambda refuses to create a traced function whose role lacks this
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: Trace
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref FeedbackRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
            Resource: "*" # X-Ray has no resources to name

  AskBedrock:
    Type: AWS::IAM::Policy
    Condition: UsesBedrockModel
    Properties:
      PolicyName: AskBedrock
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${BedrockModel}
              - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${BedrockModel}
              - !If
                - UsesJudgeModel
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${JudgeModel}
                - !Ref AWS::NoValue
              - !If
                - UsesJudgeModel
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${JudgeModel}
                - !Ref AWS::NoValue
          - Effect: Allow
            Action: [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
            Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
            Condition: # a profile routes to its model in any region
              StringEquals:
                bedrock:InferenceProfileArn:
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${BedrockModel}
                  - !If
                    - UsesJudgeModel
                    - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${JudgeModel}
                    - !Ref AWS::NoValue

  RetrievePassages:
    Type: AWS::IAM::Policy
    Condition: UsesKnowledgeBase
    Properties:
      PolicyName: RetrievePassages
      Roles: [!Ref ChatRole, !Ref StreamRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: bedrock:Retrieve
            Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:knowledge-base/${KnowledgeBaseId}

  ReadUpstreamKey:
    Type: AWS::IAM::Policy
    Condition: UsesUpstreamKey
    Properties:
      PolicyName: ReadUpstreamKey
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref UpstreamApiKeySecretArn

  EmbedWithBedrock:
    Type: AWS::IAM::Policy
    Condition: UsesBedrockEmbedder
    Properties:
      PolicyName: EmbedWithBedrock
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${EmbedderModel}

  ReadEmbedderKey:
    Type: AWS::IAM::Policy
    Condition: UsesEmbedderKey
    Properties:
      PolicyName: ReadEmbedderKey
      Roles: [!Ref ChatRole, !Ref StreamRole, !Ref CorrectionsRole, !Ref AdminRole, !Ref IndexerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref EmbedderApiKeySecretArn

  # ---- Watching it

  Monitoring:
    Type: AWS::Serverless::Application
    Properties:
      Location: infra/monitoring.yaml
      Parameters:
        StackName: !Ref AWS::StackName
        ApiId: !Ref Api
        TableName: !If [MakesTable, !Ref Table, !Ref ExistingTableName]
        QueueName: !GetAtt Queue.QueueName
        DeadLetterQueueName: !GetAtt DeadLetterQueue.QueueName
        StreamName: !Ref StreamFunction
        IndexerName: !Ref IndexerFunction
        AlarmEmail: !Ref AlarmEmail

Outputs:
  Url:
    Description: The chat page, and the value for ERRATA_URL; a reply here comes whole, within 30 seconds
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  StreamUrl:
    Condition: Streams
    Description: The same service, where answers stream and may take minutes
    Value: !Sub
      - https://${Host}
      - Host: !Select [2, !Split [/, !GetAtt StreamEndpoint.FunctionUrl]]
  AdminTokenSecret:
    Description: The secret that holds the value for ERRATA_ADMIN_TOKEN
    Value: !Ref AdminToken
  SigningKeySecret:
    Value: !Ref SigningKey
  TableName:
    Description: Kept when the stack is deleted
    Value: !If [MakesTable, !Ref Table, !Ref ExistingTableName]
  ChatFunctionName:
    Value: !Ref ChatFunction
  DeadLetterQueueUrl:
    Value: !Ref DeadLetterQueue
  DeadLetterQueueArn:
    Description: Redrive with aws sqs start-message-move-task --source-arn
    Value: !GetAtt DeadLetterQueue.Arn
  AlarmTopicArn:
    Value: !GetAtt Monitoring.Outputs.TopicArn
  Dashboard:
    Value: !GetAtt Monitoring.Outputs.DashboardUrl
