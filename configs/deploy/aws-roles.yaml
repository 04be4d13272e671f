# The instance profiles that cluster.yaml names. Create them once for an AWS account:
#   aws cloudformation deploy --stack-name sightread --capabilities CAPABILITY_NAMED_IAM \
#     --template-file configs/deploy/aws-roles.yaml
# Ray's default role will not do: it lacks iam:PassRole, so its workers could not reach a bucket.
# Narrow AmazonS3FullAccess to your own buckets where you can.
Resources:
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - arn:aws:iam::aws:policy/AmazonS3FullAccess
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - arn:aws:iam::aws:policy/AmazonEC2FullAccess
        - arn:aws:iam::aws:policy/AmazonS3FullAccess
      Policies:
        - PolicyName: launch-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: iam:PassRole
                Resource: {"Fn::GetAtt": [WorkerRole, Arn]}
              - Effect: Allow # to look up the machine image
                Action: ssm:GetParameters
                Resource: arn:aws:ssm:*::parameter/aws/service/deeplearning/*
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: sightread-worker
      Roles: [{Ref: WorkerRole}]
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: sightread-head
      Roles: [{Ref: HeadRole}]
